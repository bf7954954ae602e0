package cli

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/channel"
	"github.com/millrace-dev/millrace/internal/engine"
	"github.com/millrace-dev/millrace/internal/vfs"
)

// channelFlags find channels by a configuration, or one file channel by its folders.
type channelFlags struct {
	stateFlags
	checkpointDir string
	dataDirs      []string
}

// channelAction is what a command does with each chosen channel.
type channelAction func(cmd *cobra.Command, stored *channel.Stored, options channel.Options) error

func (a *app) channelCommand() *cobra.Command {
	var printer eventPrinter
	dump := a.channelSubcommand("dump", "Print the events that a stopped channel has yet to deliver", printer.dumpChannel)
	printer.addTo(dump)
	return commandGroup("channel", "Look into a stopped channel",
		a.channelSubcommand("inspect", "Show what a stopped channel holds", inspectChannel),
		a.channelSubcommand("verify", "Check every undelivered event of a stopped channel", verifyChannel),
		dump)
}

// commandGroup returns a command that fails if it is given a word that it does not know.
func commandGroup(name, short string, members ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	group.AddCommand(members...)
	return group
}

func (a *app) channelSubcommand(name, short string, action channelAction) *cobra.Command {
	var f channelFlags
	cmd := &cobra.Command{
		Use:   name + " {-f FILE [-n AGENT] [CHANNEL...] | --checkpoint-dir DIR --data-dirs DIRS}",
		Short: short,
		Long: short + ". It changes nothing.\n" +
			"That covers a file channel's log, a jdbc channel's database, what a memory channel saved at a stop, and a backlog of Flume's\n" +
			"that is not imported yet. Run it in the agent's working folder if the configuration's paths are relative.",
		RunE: func(cmd *cobra.Command, names []string) error {
			chosen, err := a.chooseChannels(cmd, &f, names)
			if err != nil {
				return err
			}
			if name == "dump" && len(chosen) > 1 && len(names) == 0 {
				return fmt.Errorf("the agent has several channels; name one of %s", channelNames(chosen))
			}
			return eachChannel(cmd, chosen, action)
		},
	}
	f.addTo(cmd)
	cmd.Flags().StringVar(&f.checkpointDir, "checkpoint-dir", "", "a file channel's checkpointDir `folder`, in place of -f")
	cmd.Flags().StringSliceVar(&f.dataDirs, "data-dirs", nil, "its dataDirs `folders`, with commas between them")
	cmd.MarkFlagsRequiredTogether("checkpoint-dir", "data-dirs")
	return cmd
}

func (a *app) chooseChannels(cmd *cobra.Command, f *channelFlags, names []string) ([]channel.Options, error) {
	if len(f.dataDirs) > 0 {
		return channelIn(f.checkpointDir, f.dataDirs)
	}
	flow, err := a.loadState(cmd, &f.stateFlags)
	if err != nil {
		return nil, err
	}
	var all, chosen []channel.Options
	for _, c := range flow.Channels {
		all = append(all, channel.Options{Name: c.Name, Spec: c.New(), StateDir: engine.ChannelDir(f.stateDir, c.Name)})
	}
	for _, name := range names {
		i := slices.IndexFunc(all, func(c channel.Options) bool { return c.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("agent %s has no channel %s; it has %s", flow.Agent, name, channelNames(all))
		}
		chosen = append(chosen, all[i])
	}
	if len(names) == 0 {
		return all, nil
	}
	return chosen, nil
}

// channelIn returns the file channel in some folders. A mistyped one must not pass for empty.
func channelIn(checkpointDir string, dataDirs []string) ([]channel.Options, error) {
	log := &component.ChannelLog{CheckpointDir: checkpointDir}
	for _, dir := range dataDirs {
		log.DataDirs = append(log.DataDirs, strings.TrimSpace(dir))
	}
	for _, dir := range append([]string{checkpointDir}, log.DataDirs...) {
		if _, err := os.Stat(dir); err != nil {
			return nil, err
		}
	}
	return []channel.Options{{Name: "in " + strings.Join(log.DataDirs, ", "), Spec: component.Channel{Log: log}}}, nil
}

func channelNames(channels []channel.Options) string {
	var names []string
	for _, c := range channels {
		names = append(names, c.Name)
	}
	return strings.Join(names, ", ")
}

func eachChannel(cmd *cobra.Command, channels []channel.Options, action channelAction) (failure error) {
	for _, options := range channels {
		options.Disk, options.Log = vfs.OS, slog.New(slog.DiscardHandler)
		stored, err := channel.OpenStored(options)
		if err == nil {
			err = action(cmd, stored, options)
			stored.Close()
		} else if errors.Is(err, vfs.ErrLocked) {
			err = fmt.Errorf("%w; stop that agent first", err)
		}
		if err != nil && !errors.Is(err, errReported) {
			printLines(cmd.ErrOrStderr(), fmt.Sprintf("error: channel %s: %v", options.Name, err))
			err = errReported
		}
		failure = cmp.Or(failure, err)
	}
	return failure
}
