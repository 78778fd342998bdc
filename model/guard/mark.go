package guard

// Mark says who has started a process. It is read from the variables that the process has
// inherited, or was recorded while the process ran below its agent. Any part but Agent may
// be unknown.
type Mark struct {
	// Agent is the name of the agent's Driver.
	Agent string `json:"agent"`
	// AgentProcess has no start time if it was read from a variable.
	AgentProcess Process `json:"agent_process,omitzero"`
	Conversation string  `json:"conversation,omitempty"`
	Socket       string  `json:"socket,omitempty"`
	// Name and Dir are those of the session.
	Name string `json:"name,omitempty"`
	Dir  string `json:"dir,omitempty"`
	// IsServer is set for an MCP server, and not for a tool's command.
	IsServer bool `json:"is_server,omitempty"`
}

// Sighting is the record of a process that was seen to belong to an agent.
type Sighting struct {
	Process
	BootID    string `json:"boot_id"`
	PIDDomain string `json:"pid_domain"`
	Mark      Mark   `json:"mark"`
}
