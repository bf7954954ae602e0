package builtin

import (
	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/channelspec"
)

func channels() component.Specs[component.Channel] {
	return component.Specs[component.Channel]{
		channelspec.Memory,
		channelspec.File,
		channelspec.Spillable,
		channelspec.Kafka,
		channelspec.JDBC,
	}
}
