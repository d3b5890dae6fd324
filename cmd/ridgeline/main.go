// Ridgeline measures how fast a machine is, verifies every result, and names what is slow or wrong.
package main

import (
	"os"

	"ridgeline/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr)) }
