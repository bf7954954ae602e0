// Package procgroup starts a command so that it and all its children can be ended together,
// and do not outlive the agent.
package procgroup
