package ghz

import "time"

// options is how a report repeats the flags. ghz has the data and the metadata here too, and so their credentials.
type options struct {
	Call        string   `json:"call"`
	Host        string   `json:"host"`
	Proto       string   `json:"proto,omitempty"`
	Protoset    string   `json:"protoset,omitempty"`
	ImportPaths []string `json:"import-paths,omitempty"`
	Compress    bool     `json:"enable-compression,omitempty"`

	CACert    string `json:"cacert,omitempty"`
	Cert      string `json:"cert,omitempty"`
	Key       string `json:"key,omitempty"` // a path
	CName     string `json:"cname,omitempty"`
	SkipTLS   bool   `json:"skipTLS,omitempty"`
	Insecure  bool   `json:"insecure"`
	Authority string `json:"authority,omitempty"`

	RPS              int           `json:"rps,omitempty"`
	LoadSchedule     string        `json:"load-schedule"`
	LoadStart        int           `json:"load-start"`
	LoadEnd          int           `json:"load-end"`
	LoadStep         int           `json:"load-step"`
	LoadStepDuration time.Duration `json:"load-step-duration"`
	LoadMaxDuration  time.Duration `json:"load-max-duration"`

	Concurrency         int           `json:"concurrency,omitempty"`
	WorkersSchedule     string        `json:"concurrency-schedule"`
	WorkersStart        int           `json:"concurrency-start"`
	WorkersEnd          int           `json:"concurrency-end"`
	WorkersStep         int           `json:"concurrency-step"`
	WorkersStepDuration time.Duration `json:"concurrency-step-duration"`
	WorkersMaxDuration  time.Duration `json:"concurrency-max-duration"`

	Total          int           `json:"total,omitempty"`
	Async          bool          `json:"async,omitempty"`
	Connections    int           `json:"connections"`
	Duration       time.Duration `json:"duration,omitempty"`
	Timeout        time.Duration `json:"timeout,omitempty"`
	ConnectTimeout time.Duration `json:"dial-timeout"`
	Keepalive      time.Duration `json:"keepalive,omitempty"`

	Binary      bool   `json:"binary"`
	CPUs        int    `json:"CPUs"`
	Name        string `json:"name,omitempty"`
	SkipFirst   int    `json:"skipFirst,omitempty"`
	CountErrors bool   `json:"count-errors,omitempty"`
}

func (c *Config) stored() options {
	total, length := c.limits()
	if length == longest {
		length = 0
	}
	return options{
		Call: c.call, Host: c.host, Proto: c.proto, Protoset: c.protoset, ImportPaths: c.importRoots(), Compress: c.compress,
		CACert: c.cacert, Cert: c.cert, Key: c.key, CName: c.cname, SkipTLS: c.skipTLS, Insecure: c.insecure, Authority: c.authority,

		RPS: c.rps, LoadSchedule: c.load.kind, LoadStart: c.load.start, LoadEnd: c.load.end, LoadStep: c.load.step,
		LoadStepDuration: c.load.stepDuration, LoadMaxDuration: c.load.maxDuration,
		Concurrency: c.concurrency, WorkersSchedule: c.workers.kind, WorkersStart: c.workers.start, WorkersEnd: c.workers.end,
		WorkersStep: c.workers.step, WorkersStepDuration: c.workers.stepDuration, WorkersMaxDuration: c.workers.maxDuration,

		Total: total, Async: c.async, Connections: c.connections, Duration: length,
		Timeout: c.timeout, ConnectTimeout: c.connectTimeout, Keepalive: c.keepalive,
		Binary: c.binary, CPUs: c.CPUs, Name: c.name, SkipFirst: c.skipFirst, CountErrors: c.countErrors,
	}
}
