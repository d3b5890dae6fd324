package cli

import "github.com/spf13/cobra"

func (in *invocation) distanceCommand() *cobra.Command {
	return &cobra.Command{Use: "distance", Hidden: true}
}
