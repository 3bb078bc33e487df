package load

// Plan lets a test compare a Config with a scenario.
var Plan = (*Config).plan
