package fleet

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"

	"rpclab/internal/scenario"
	"rpclab/internal/spec"
)

// StandardInput, in place of a job's file, means that the job is the first line of a shard's input.
const StandardInput = "-"

// EncodeJob returns the content of the FILE in "rpclab shard FILE", which is one line. It holds whatever
// credentials the input does. The shard resolves file names against its own working directory, and variables
// against its own environment.
func EncodeJob(in scenario.Input) ([]byte, error) {
	text, err := json.Marshal(in)
	return append(text, '\n'), err
}

func readJob(file string, input *bufio.Reader) (in scenario.Input, err error) {
	var text []byte
	if file == StandardInput {
		text, err = input.ReadBytes('\n')
	} else {
		text, err = os.ReadFile(file)
	}
	if err == nil {
		err = json.Unmarshal(text, &in)
	}
	if err != nil {
		return in, &spec.Error{Err: fmt.Errorf("cannot read the shard's job: %w", err)}
	}
	return in, nil
}
