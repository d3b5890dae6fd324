package cli

import "github.com/spf13/cobra"

func (in *invocation) moeCommand() *cobra.Command { return &cobra.Command{Use: "moe", Hidden: true} }
