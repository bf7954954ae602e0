package cli

import (
	"github.com/spf13/cobra"

	"github.com/millrace-dev/millrace/agent"
	"github.com/millrace-dev/millrace/internal/config"
	"github.com/millrace-dev/millrace/internal/plan"
)

// stateFlags choose an agent and its state, as the agent command's own flags do.
type stateFlags struct {
	configFlags
	stateDir string
}

func (f *stateFlags) addTo(cmd *cobra.Command) {
	f.configFlags.addTo(cmd)
	cmd.Flags().StringVar(&f.stateDir, "state-dir", "", "the agent's --state-dir `folder`, if it has one")
}

// loadState returns the agent's flow just as the agent reads it, since a script or a filter
// may name its folders, and fills in the default state folder.
func (a *app) loadState(cmd *cobra.Command, f *stateFlags) (plan.Flow, error) {
	r, err := a.read(cmd, &f.configFlags, false)
	if err != nil {
		return plan.Flow{}, err
	}
	loaded := config.Load(cmd.Context(), r.files, r.options)
	if err = loaded.Err(); err == nil && f.stateDir == "" {
		f.stateDir, err = agent.DefaultStateDir(loaded.Flow.Agent, r.origins)
	}
	return loaded.Flow, err
}
