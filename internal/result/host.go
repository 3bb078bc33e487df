package result

// Host describes the machine that generated the load.
type Host struct {
	OS          string `json:"os"`
	Arch        string `json:"arch"`
	Kernel      string `json:"kernel,omitempty"`
	CPU         string `json:"cpu,omitempty"`
	Cores       int    `json:"cores"` // that rpclab may use
	MemoryBytes uint64 `json:"memory_bytes,omitempty"`
}
