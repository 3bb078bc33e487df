package scenario

import (
	"strings"
	"testing"
)

func TestErrorsInAFile(t *testing.T) {
	t.Setenv("TOKEN", "hunter2")
	// The text begins on line 2, after a URL.
	for _, c := range []struct{ text, start, words string }{
		{"duraton: 3s", "2: duraton:", `nearest is "duration"`},
		{"targets:\n  a:\n    calls:\n      b:\n        wieght: 1", "6: wieght:", `nearest is "weight"`},
		{"services:\n  db:\n    stqrt: db", "4: stqrt:", `nearest is "start"`},
		{"feeds:\n  a: {file: a, ordr: once}", "3: ordr:", `nearest is "order"`},
		{"feeds:\n  a: {file: a, order: shuffled}", "3: order:", "sequential, random, once"},
		{"events:\n- {at: 1s, At: 2s, run: x}", "3: At:", "twice"},
		{"\"a\\nb\": 1", `2: a\nb:`, "no such key"},
		{"newer: 1\nversion: 2", "3: version:", "version 2"},
		{"rate: 1\nRate: 2", "3: rate:", "twice"},
		{"rate: 1\nconcurrency: 2", "3: concurrency:", "max-in-flight"},
		{"calls: {a: {rounds: 2}}", "2: rounds:", "only at the top"},
		{"weight: 2", "2: weight:", "only on a call"},
		{"calls: {a: {groups: {b: {}}}}", "2: groups:", "cannot stand here"},

		{"duration: 10", "2: duration:", "unit"},
		{"rate: 1,000", "2: rate:", "not a number"},
		{"requests: 1.000", "2: requests:", "whole number"},
		{"rate: .inf", "2: rate:", "not a number"},
		{"rate:", "2: rate:", "no value"},
		{"http: 2\nconnection-window: 1KB", "3: connection-window:", "65535"},
		{"path: http://other/a", "2: path:", "goes in url"},
		{"threshold:\n- p99<1s\n- p99<20", "4: threshold:", "unit"},
		{"threshold:\n- p99<1s\n- raed.p99<1s\ncalls: {read: {}}", "4: threshold:", `nearest is "read"`},
		{"calls:\n  a:\n    threshold: cpu<5%", "4: threshold:", "put it on the target"},
		{"data:\n  a: 1\n  b: 0x10", "4: data:", "number or text"},
		{"data: [.5]", "2: data:", "number or text"},

		{"stages:\n- 1s:rate=1\n- {duration: 1s}", "4: stages:", "a rate or a concurrency"},
		{"stages: 1s:rate=1...5", "2: stages:", "two dots"},
		{"stages: [1s:rate=1, 1s:concurrency=1]", "2: stages:", "group of its own"},
		{"stages: 5s:rate=0,1s:rate=1\nduration: 2s", "3: duration:", "any load"},

		{"calls:\n  a: {then: gte}\n  get:", "3: then:", `nearest is "get"`},
		{"calls:\n  a: {then: b}\n  b: {then: a}", "4: then:", "circle"},
		{"calls:\n  a: {save: {id: id}}\n  b:", "3: save:", "no effect"},
		{"calls:\n  a: {weight: 0}", "3: a:", "above 0"},
		{"calls:\n  a: {weight: 80%}\n  b:", "3: weight:", "81%"},
		{"calls:\n  a: {weight: 8, rate: 5}", "3: weight:", "a weight or a load"},
		{"calls:\n  a:\n  b: {url: 'http://other'}", "4: b:", "cannot share a load"},
		{"calls: {a: {}}\ngroups: {a: {}}", "1: s:", `two calls are named "a"`},

		{"arrival: poisson", "2: arrival:", "open loop"},
		{"rate: 1\nthink: 1s", "3: think:", "closed loop"},
		{"cacert: ca.pem", "2: cacert:", "https://"},
		{"proto: a.proto", "2: proto:", "gRPC"},
		{"keepalive: 1s", "2: keepalive:", "HTTP/2"},
		{"size: 1KB", "2: size:", "a stack"},
		{"ready: 80", "2: ready:", "a start"},
		{"start: serve\npid: 1", "3: pid:", "already running"},
		{"targets: {a: {stack: http-json, start: serve}}", "2: start:", "own command"},

		{"start: cd x && serve", "2: start:", "sh, -c"},
		{"start: serve >log", "2: start:", "sh, -c"},
		{"start: |\n  cd x\n  serve", "2: start:", "line break"},
		{`start: .\serve.exe`, "2: start:", "backslash"},
		{"start: PASSWORD=hunter2 serve", "2: start:", "put that in env"},
		{"start: serve\nready: {url: /up}", "3: url:", "http://"},
		{"services: {db: {start: db}}\nevents:\n- {at: 1s, kill: bd}", "4: events:", `nearest is "db"`},
		{"events:\n- {at: 1s, run: x}\n- {at: 10s, run: x}", "4: events:", "lasts 10s"},
		{"events:\n- {at: 1s}", "3: events:", "run or kill"},

		{"header: ['a: ${env.RPCLAB_UNSET}']", "2: header:", "RPCLAB_UNSET is not set"},
		{"header: ['a: ${TOKEN}']", "2: header:", "${env.NAME}"},
		{"data: ${ENV.TOKEN}", "2: data:", "${env.NAME}"},
		{"data: ${env:TOKEN}", "2: data:", "${env.NAME}"},
		{"data: ${env.TOKEN:-hunter2}", "2: data:", "${env.NAME}"},
		{"start: [sh, -c, 'serve ${prot}']", "2: start:", "${port}"},
		{"start: [serve, '${PORT}']", "2: start:", "${port}"},
		{"start: serve\naddress: h:${port}", "3: ${port}:", "nothing would listen"},
		{"start: serve ${port.reids}\nservices: {redis: {start: 'r ${port.redis}'}}", "2: ${port.reids}:", "${port.redis}"},

		{"rate: ${env.TOKEN}", "2: rate:", "[redacted]"},
		{"header:\n- 'a: b'\n- Bearer hunter2", "4: header:", "item 2"},
		{"header: {Bearer hunter2: [x]}", "2: header:", "one value"},
		{"header: {a: *hunter2}\nrate: 1", "2:", "quotes"},
		{"address: ann:hunter2@h:1", "2: address:", "host and a port"},
		{"targets: {a: 'ann:hunter2@h:1'}", "2: url:", "no scheme"},
		{"targets: {a: 'htp://ann:hunter2/x@h'}", "2: url:", `nearest is "http"`},
		{"targets: {a: 'http://ann:12/hunter2@h:1'}", "2: url:", "percent-encode"},
		{"targets:\n  http://ann:hunter2@h:\n    - x", "3: http://h:", "map"},

		{"calls:\n  a:\n\tpath: /a", "4:", "tab"},
		{"calls:\n\u00a0\u00a0rate: 1", "3:", "no-break space"},
		{"calls:\n  a:\n    path: /a\n    weight: 1\n   b: {}\ndata: x{{uuid}}", "6:", "not valid YAML"},
		{"rate:\u00a01\nduration: 1s", "2:", "no-break space"},
		{"```", "2:", "Markdown"},
		{"path: “/a”", "2:", "curly quotes"},
		{"header: [“a: b”]", "2:", "curly quotes"},
		{"question: caf\xe9", "2:", "not UTF-8"},
		{"path: {{.f.id}}/a", "2:", "quotes"},
		{"data: {id: {{counter}}}", "2:", "quotes"},
		{"start: [serve, ${port}]", "2:", "quotes"},
		{"data: {id:7}", "2:", "space after each colon"},
		{"data: !include a.json", "2:", "tag"},
		{"<<: 5", "2: <<:", "map"},
		{"---\nrate: 1", "2:", "second YAML document"},
	} {
		t.Run(c.text, func(t *testing.T) {
			inFolder(t, "s.yaml", at+c.text)
			refused(t, []string{"s.yaml"}, "s.yaml:"+c.start, c.words)
		})
	}
}

func TestErrorsInJSON(t *testing.T) {
	for text, words := range map[string]string{
		"{\"url\": \"http://h\",\n\n \"rat\": 1}": `nearest is "rate"`,
		"{\"rate\": 1,\n\n \"rate\": 1}":          "twice",
		"{\n\"rate\": 1,\n}":                      "no comma",
		"{\n\n// why\n\"rate\": 1}":               "comments",
		"{\n\n“rate”: 1}":                         "straight double quotes",
		"{\n\n\"rate\": 1":                        "ends too soon",
	} {
		inFolder(t, "s.json", text)
		refused(t, []string{"s.json"}, "s.json:3:", words)
	}
}

func TestErrorsInArguments(t *testing.T) {
	inFolder(t, "a.yaml", at+"feeds: {f: a.csv}", "b.yaml", at+"feeds: {f: b.csv}", "empty.yaml", "# nothing", "bad.json", "{\n'a': 1}", "latin.json", "\"\xe9\"")
	for _, c := range []struct{ args, start, words string }{
		{"http://h --rate=0", "--rate:", "above 0"},
		{"http://h --rate=1 --concurrency=1", "--concurrency:", "--rate"},
		{"http://h --header=hunter2", "--header:", "NAME:VALUE"},
		{"http://h --feeds=a.csv", "--feed:", "NAME=FILE"},
		{"http://h --data=@a.yaml", "--data:", "-D"},
		{"http://h --data-file=bad.json", "--data-file: bad.json:2:", "double quotes"},
		{"http://h --data-file=latin.json", "--data-file: latin.json:1:", "UTF-8"},
		{"http://h --threshold=cpu<1%", "--threshold:", "--pid"},
		{"http://h --pid=1,2", "--pid:", "one for each"},
		{"https://h --key=k", "--key:", "cert"},
		{"grpc://h --method=GET", "--method:", "no effect"},
		{"a.yaml --arrival=poisson", "--arrival:", "no effect"},
		{"http-json --set=call=nap", "--set:", "nap"},
		{"http-jsn", `"http-jsn"`, `nearest is "http-json"`},
		{"ann:hunter2@h:1", `"h:1"`, "no scheme"},
		{"http://::1:80", `"http://::1:80"`, "brackets"},
		{"empty.yaml", "empty.yaml", "no keys"},
		{"a.yaml b.yaml", "b.yaml:2: feeds:", "a.yaml:2"},
	} {
		refused(t, strings.Fields(c.args), c.start, c.words)
	}
}
