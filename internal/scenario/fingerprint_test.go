package scenario

import (
	"os"
	"strings"
	"testing"

	"rpclab/internal/spec"
)

func init() { argonPasses = 1 }

func fileContent(need Need) string {
	data, _ := os.ReadFile(need.Name)
	return string(data)
}

const fingerprinted = `
url: https://user:${env.PASS}@shop.test/orders/{{.users.id}}?token=${env.PASS}&page=${env.PAGE}
header: ['authorization: Bearer ${env.PASS}', 'x-odd: ${env.PASS}', 'x-tenant: ${env.TENANT}']
data: {password: '${env.PASS}', key: '${env.ITEM}', max_tokens: '${env.MOST}'}
cacert: ca.pem
feeds: {users: users.csv}
rate: 300`

// onMachine reads that scenario with the variables given as NAME=VALUE, and the flags.
func onMachine(t *testing.T, name, rows string, args ...string) *Scenario {
	t.Helper()
	given := []string{name}
	for _, arg := range append([]string{"PASS=hunter2", "PAGE=1", "TENANT=a", "ITEM=k1", "MOST=1000"}, args...) {
		if variable, value, _ := strings.Cut(arg, "="); strings.HasPrefix(arg, "--") {
			given = append(given, arg)
		} else {
			t.Setenv(variable, value)
		}
	}
	inFolder(t, name, fingerprinted, strings.TrimRight(name, "ab.yml")+"users.csv", rows)
	return mustRead(t, given...)
}

func TestShardsFingerprintIgnoresTheMachineAndItsCredentials(t *testing.T) {
	of := func(s *Scenario) string {
		fingerprint, err := s.ShardFingerprint(fileContent)
		if err != nil {
			t.Fatal(err)
		}
		return fingerprint
	}
	first := onMachine(t, "a.yaml", "id\n1", inFuture, "--shard=0/3")
	seen := map[string]string{of(first): "the first"}
	second := onMachine(t, "other/b.yaml", "id\n1", inFuture, "PASS=a-longer-one", "--shard=2/3", "--address=127.0.0.1:1", "--output=2.json")
	equal(t, "whose fingerprint the second has", seen[of(second)], "the first")
	equal(t, "the seed", second.Seed, first.Seed)

	seen[of(onMachine(t, "a.yaml", "id\n2", inFuture, "--shard=0/3"))] = "another row"
	equal(t, "the fingerprints of two feeds", len(seen), 2)
	for _, change := range []string{
		"--rate=301", "--duration=9s", "--requests=9", "--connections=9", "--arrival=poisson", "--warmup=1s", "--seed=1", "--seed=2",
		"--data=a", "--data=b", "--method=PUT", "--timeout=1s", "--header=a: b", "--threshold=p99<1s", "--feeds=users=users.csv,once",
		"--expect-text=a", "--expect-text=b", "--follow-redirects=true", "PAGE=2", "TENANT=b", "ITEM=k2", "MOST=2000",
	} {
		got := of(onMachine(t, "a.yaml", "id\n1", inFuture, "--shard=0/3", change))
		if seen[got] != "" {
			t.Errorf("%s has the fingerprint of %s", change, seen[got])
		}
		seen[got] = change
	}
}

func TestFingerprintSeesTheServerAndItsSalt(t *testing.T) {
	seen := map[string]bool{}
	for _, c := range []struct{ salt, keys, program string }{
		{"a", "start: [./server, '${port}']", "one"},
		{"b", "start: [./server, '${port}']", "one"},
		{"a", "start: [./server, '${port}']", "rebuilt"},
		{"a", "start: [./server, '${port}', --delay]", "one"},
		{"a", "start: [python3, server.py, '${port}']", "one"},
		{"a", "start: [python3, server.py, '${port}']", "edited"},
		{"a", "start: [./server, '${port}']\nenv: {GOGC: 50}", "one"},
		{"a", "start: [./server, '${port}']\naddress: 'localhost:${port}'", "one"},
	} {
		inFolder(t, "s.yaml", "url: 'http://127.0.0.1:${port}'\n"+c.keys, "server", c.program, "server.py", c.program)
		got, err := mustRead(t, "s.yaml").Fingerprint(c.salt, fileContent)
		again, _ := mustRead(t, "s.yaml").Fingerprint(c.salt, fileContent)
		if err != nil || seen[got] || again != got {
			t.Errorf("%+v has the fingerprints %s and %s, after %v: %v", c, got, again, seen, err)
		}
		seen[got] = true
	}
}

func TestAPipelineThatIsNotGivenStaysOutOfTheFingerprint(t *testing.T) {
	for _, g := range onMachine(t, "a.yaml", "id\n1").Targets[0].groups() {
		if spec.Pipeline.Given(g.Keys) {
			t.Errorf("a group has the keys %v", g.Keys)
		}
	}
}
