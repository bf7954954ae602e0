package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/channel"
	"github.com/millrace-dev/millrace/internal/eventlog"
)

// errEnough ends the reading of a channel early.
var errEnough = errors.New("enough was read")

func inspectChannel(cmd *cobra.Command, stored *channel.Stored, options channel.Options) error {
	row := func(label, value string) { printLines(cmd.OutOrStdout(), fmt.Sprintf("  %-16s %s", label, value)) }
	printLines(cmd.OutOrStdout(), "channel "+options.Name)
	row("ledger", stored.Ledger().Dir())
	if log := options.Spec.Log; log != nil {
		row("data", strings.Join(log.DataDirs, ", "))
	}
	var inDatabase int64
	path, damaged, err := stored.ReadStore(func(b *event.Batch) error {
		inDatabase += int64(b.Len())
		return nil
	})
	if err != nil {
		return err
	} else if path != "" {
		row("database", path+note(damaged, "damaged"))
	}
	row("waiting", events(stored.Waiting()+inDatabase))
	err = stored.ReadLog(func(b *event.Batch) error {
		row("oldest arrived", time.UnixMilli(b.Arrival).Format(time.RFC3339))
		return errEnough
	}, func(damage *eventlog.Damage) { row("damage", damage.Error()) })
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	if stored.Ledger().Damaged() {
		row("damage", ledgerDamage)
	}
	for _, sink := range stored.Ledger().Sinks() {
		if path != "" {
			break // the note of the database's writer is no file
		}
		notes, _ := stored.Ledger().Notes(sink)
		row("sink "+sink.Name, counted(len(notes), "unfinished file")+", which the next start finishes")
	}
	backlog, err := stored.ReadFlume(func(*event.Batch) error { return nil })
	if err == nil && backlog.Events+backlog.Damaged > 0 {
		row("Flume's backlog", events(backlog.Events)+", which the next start imports"+note(backlog.Damaged, "damaged"))
	}
	return err
}

func events(count int64) string {
	if count == 1 {
		return "1 event"
	}
	return humanize.Comma(count) + " events"
}

const ledgerDamage = "the ledger is damaged, so the next start may deliver some events twice"

func verifyChannel(cmd *cobra.Command, stored *channel.Stored, options channel.Options) error {
	var sound int64
	damaged, err := readChannel(stored, cmd.OutOrStdout(), func(b *event.Batch) error {
		sound += int64(b.Len())
		return nil
	})
	if err != nil {
		return err
	}
	if stored.Ledger().Damaged() {
		printLines(cmd.OutOrStdout(), ledgerDamage)
	}
	printLines(cmd.OutOrStdout(), fmt.Sprintf("channel %s: %s sound, %s damaged", options.Name, events(sound), humanize.Comma(damaged)))
	if damaged > 0 || stored.Ledger().Damaged() {
		return errReported
	}
	return nil
}

func (p *eventPrinter) dumpChannel(cmd *cobra.Command, stored *channel.Stored, _ channel.Options) error {
	p.start(cmd)
	damaged, err := readChannel(stored, p.remarks, p.printBatch)
	if errors.Is(err, errEnough) {
		err = nil
	}
	if err = errors.Join(err, p.out.Flush()); err == nil && damaged > 0 {
		return errReported
	}
	return err
}

// readChannel lends use all undelivered events in the order of their delivery, and
// describes and counts those that are damaged.
func readChannel(stored *channel.Stored, findings io.Writer, use func(*event.Batch) error) (damaged int64, err error) {
	if _, damaged, err = stored.ReadStore(use); err != nil {
		return damaged, err
	}
	err = stored.ReadLog(use, func(damage *eventlog.Damage) {
		damaged += damage.To - damage.From
		printLines(findings, damage.Error())
	})
	if err != nil {
		return damaged, err
	}
	backlog, err := stored.ReadFlume(use)
	for _, finding := range backlog.Findings {
		printLines(findings, finding)
	}
	return damaged + backlog.Damaged, err
}
