package digest

import (
	"slices"
	"testing"

	"rpclab/result"
)

func TestOfManyShardsThoseThatStandOutAreShown(t *testing.T) {
	all := make([]result.ShardAudit, 1000)
	for i := range all {
		all[i].Index = i
	}
	all[400].Busy = 0.9
	all[500].StartS = 1
	all[600].Interrupted = true
	all[700].Warnings = []result.Code{result.ConnectFailed}
	var shown []string
	for _, row := range shards(&result.Result{Trials: []result.Trial{{Merged: &result.Merged{Count: 1000,
		Shards: all}}}})[0].Tables[0].Rows {
		shown = append(shown, row[0].Text)
	}
	if want := []string{"0", "400", "500", "600", "700"}; !slices.Equal(shown, want) {
		t.Errorf("got %v, want %v", shown, want)
	}
}
