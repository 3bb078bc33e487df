package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"rpclab/internal/deploy/process"
	"rpclab/internal/testserver"
	"rpclab/result"
)

var monitoring = inCheckout("examples/monitoring") + "/"

type dashboard struct {
	UID, Title    string
	SchemaVersion int
	Templating    struct{ List []struct{ Name string } }
	Panels        []struct {
		ID          int
		Title, Type string
		GridPos     struct{ X, Y, W, H int }
		Datasource  struct{ Type, UID string }
		Targets     []struct{ RefID, Expr string }
	}
}

func readDashboard(t *testing.T) (d dashboard) {
	text, _ := os.ReadFile(monitoring + "dashboard.json")
	if err := json.Unmarshal(text, &d); err != nil {
		t.Fatal(err)
	}
	return d
}

func TestDashboardFollowsGrafanasModel(t *testing.T) {
	d := readDashboard(t)
	if len(d.UID) < 8 || len(d.UID) > 40 || d.Title == "" || d.SchemaVersion == 0 {
		t.Errorf("uid %q, title %q, schemaVersion %d", d.UID, d.Title, d.SchemaVersion)
	}
	wantEqual(t, "variables", d.Templating.List, "[{datasource} {target}]")
	for i, p := range d.Panels {
		at := p.GridPos
		if !slices.Contains([]string{"timeseries", "heatmap", "bargauge", "stat"}, p.Type) || p.Datasource.UID != "${datasource}" || p.Targets == nil || at.W*at.H == 0 || at.X+at.W > 24 {
			t.Errorf("%+v", p)
		}
		for _, other := range d.Panels[:i] {
			if o := other.GridPos; other.ID == p.ID || at.X < o.X+o.W && o.X < at.X+at.W && at.Y < o.Y+o.H && o.Y < at.Y+at.H {
				t.Errorf("%q and %q share an id or a place", p.Title, other.Title)
			}
		}
	}
}

func freeAddress(t *testing.T) string {
	port, err := process.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint("127.0.0.1:", port)
}

func fetch(address string) string {
	response, err := (&http.Client{Timeout: patience}).Get(address)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func TestMetricsPortInUseIsRefusedBeforeAnyLoad(t *testing.T) {
	sh := newShell(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	server := testserver.GRPC{}.Start(t)
	_, port, _ := net.SplitHostPort(taken.Addr().String())
	sh.refused(exitNotMeasured, []string{"run", server.URL + testserver.Unary, "--serve-metrics", port}, "cannot serve metrics", taken.Addr().String())
	sh.refused(exitBadInput, []string{"run", server.URL + testserver.Unary, "--serve-metrics", "65536"}, "--serve-metrics", "HOST:PORT")
	wantEqual(t, "calls", len(bodies(server)), 0)
}

func TestTheLastScrapeSeesTheEnd(t *testing.T) {
	sh := newShell(t)
	server := testserver.GRPC{}.Start(t)
	in := sh.start("run", server.URL+testserver.Unary, "-n", "50", "-c", "1", "--warmup", "100ms", "--serve-metrics", "0", "-o", "result.prom")
	eventually(t, "it waits for a scrape", func() bool { return strings.Contains(in.stderr.String(), "until the next scrape") })
	page := fetch(regexp.MustCompile(`http://127\.0\.0\.1:\d+/metrics`).FindString(in.stderr.String()))
	in.exits(exitDone)
	wantText(t, page, "rpclab_running 0\n", "rpclab_result_complete 1\n", `outcome="ok"} 50`+"\n")
	wantText(t, page, slices.Collect(strings.Lines(sh.read("result.prom")))...)
	wantText(t, sh.read("result.prom"), `outcome="ok"} 50`+"\n")
}

// startPrometheus runs the example's configuration, four times as fast, and returns what asks it a query.
func startPrometheus(sh *shell, scraped string) func(expr string) []sample {
	if _, err := exec.LookPath("prometheus"); err != nil && os.Getenv("CI") != "true" || runtime.GOOS != "linux" {
		sh.Skip("it needs prometheus, and Linux's probes")
	}
	config, _ := os.ReadFile(monitoring + "prometheus.yml")
	rules, _ := os.ReadFile(monitoring + "alerts.yml")
	sh.write("alerts.yml", "%s", rules)
	sh.write("prometheus.yml", "%s", strings.NewReplacer("127.0.0.1:9464", scraped, "scrape_interval: 1s", "scrape_interval: 250ms").Replace(string(config)))
	address := freeAddress(sh.T)
	command := exec.CommandContext(sh.Context(), "prometheus", "--config.file", filepath.Join(sh.dir, "prometheus.yml"),
		"--storage.tsdb.path", filepath.Join(sh.dir, "data"), "--web.listen-address", address)
	if err := command.Start(); err != nil {
		sh.Fatal(err)
	}
	sh.Cleanup(func() { _ = command.Wait() })
	return func(expr string) []sample {
		var response struct {
			Error string
			Data  struct{ Result []sample }
		}
		_ = json.Unmarshal([]byte(fetch("http://"+address+"/api/v1/query?query="+url.QueryEscape(expr))), &response)
		if response.Error != "" {
			sh.Fatalf("%s: %s", expr, response.Error)
		}
		return response.Data.Result
	}
}

type sample struct {
	Metric map[string]string
	Value  [2]any
}

func (s sample) value() float64 {
	value, _ := strconv.ParseFloat(fmt.Sprint(s.Value[1]), 64)
	return value
}

// wantHeatMap checks what Grafana needs: one cumulative series for each bound, with all calls in the last, and half by the median.
func wantHeatMap(t *testing.T, buckets []sample, rps, medianS float64) {
	t.Helper()
	bound := func(s sample) float64 {
		seconds, _ := strconv.ParseFloat(s.Metric["le"], 64)
		return seconds
	}
	slices.SortFunc(buckets, func(a, b sample) int { return cmp.Compare(bound(a), bound(b)) })
	if len(buckets) < 100 || slices.ContainsFunc(buckets, func(s sample) bool { return len(s.Metric) != 1 }) {
		t.Fatalf("the heat map has the series %v", buckets)
	}
	total := buckets[len(buckets)-1].value()
	half := buckets[slices.IndexFunc(buckets, func(s sample) bool { return s.value() >= total/2 })]
	if math.Abs(total-rps) > 0.1*rps || math.Abs(bound(half)-medianS) > 0.2*medianS {
		t.Errorf("the heat map has %v req/s, half by %v s; want %v and %v s", total, bound(half), rps, medianS)
	}
}

func TestPrometheusAnswersTheDashboardAsTheResultDoes(t *testing.T) {
	sh := newProcessShell(t)
	address := freeAddress(t)
	query := startPrometheus(sh, address)
	eventually(t, "Prometheus scrapes", func() bool { return len(query("up")) > 0 })
	// With this seed gRPC runs second, so a scrape sees its counters at 0.
	in := sh.start("compare", "http-json", "grpc-protobuf", "-r", "200", "-z", "300ms", "--warmup", "200ms", "--seed", "1", "--rounds", "6", "--set", "delay=2ms",
		"--threshold", "errors<50%", "--gate", "cpu_per_request<+9000%", "--at-rate", "5000", "--serve-metrics", address, "--metrics-linger", "10m")
	eventually(t, "the end is scraped", func() bool { return len(query("rpclab_running == 0")) > 0 && in.read(resultFile) != "" })
	eventually(t, "it lingers", func() bool { return strings.Contains(in.stderr.String(), "serving the final metrics") })
	_ = in.cmd.Process.Signal(os.Interrupt)
	r := in.exits(exitDone).result()

	// A search on a server of its own gives the panel of capacities its data.
	search := sh.start("capacity", "http-json", "--set", "slots=1", "--set", "delay=10ms", "--threshold", "p50<1s", "-z", "200ms", "--warmup", "0",
		"--serve-metrics", address, "-o", "capacity.json")
	search.wait()
	found, err := result.ReadFile(filepath.Join(sh.dir, "capacity.json"))
	if err != nil || found.Capacity[0].RPSLow == nil {
		t.Fatalf("no capacity: %v", err)
	}
	eventually(t, "the capacity is stored", func() bool { return len(query("last_over_time(rpclab_capacity_requests_per_second[1h])")) > 0 })

	const target = "grpc-protobuf"
	all := result.Merge(r.Whole(result.Variant{Target: target}, result.RoleLatency))
	cost := r.CostOf(result.Variant{Target: target})
	p99 := r.Comparisons[slices.IndexFunc(r.Comparisons, func(c result.Comparison) bool { return c.Metric == "p99" })]
	const exact, bucket, window = 1e-9, 0.14, 3600
	wants := map[string]struct{ value, within float64 }{
		// rate() extrapolates half a scrape past the last sample.
		"Successes a second A": {float64(all.Requests.OK) / window, 0.1}, "Calls lost A": {all.Requests.Loss(), exact},
		"Latency A": {all.Latency.P50 / 1000, bucket}, "Latency B": {all.Latency.P99 / 1000, bucket},
		"Throughput A": {all.RPS, exact}, "p99 A": {all.Latency.P99 / 1000, exact},
		"Server CPU per request A": {all.Server.CPUTimeS() / float64(all.Requests.Sent), exact}, "Server peak memory A": {float64(all.Server.RSSPeakBytes), exact},
		"Cost of a million requests A": {cost.PerMillion.Total, exact}, "Cost of a month A": {cost.PerMonth.Total, exact},
		"Cost of a month, by part A": {*cost.PerMonth.Compute, exact}, "Cores needed A": {cost.Cores, exact},
		"Against the baseline A": {p99.Ratio, exact}, "Gates A": {1, exact}, "Thresholds A": {1, exact}, "Capacity A": {*found.Capacity[0].RPSLow, exact},
	}
	for _, panel := range readDashboard(t).Panels {
		for _, q := range panel.Targets {
			chosen := map[bool]string{true: "http-json", false: target}[panel.Title == "Capacity"]
			answers := query(strings.NewReplacer("$target", chosen, "$__range", "1h", "$__rate_interval", (window * time.Second).String()).Replace(q.Expr))
			if panel.Type == "heatmap" {
				wantHeatMap(t, answers, float64(all.Requests.OK)/window, all.Latency.P50/1000)
				continue
			}
			answers = slices.DeleteFunc(answers, func(s sample) bool {
				return s.Metric["metric"] != "" && s.Metric["metric"] != "p99" || s.Metric["part"] != "" && s.Metric["part"] != "compute"
			})
			want, known := wants[panel.Title+" "+q.RefID]
			if !known || len(answers) != 1 || !(math.Abs(answers[0].value()-want.value) <= want.within*want.value) {
				t.Errorf("%s %s: got %v, want %v", panel.Title, q.RefID, answers, want.value)
			}
		}
	}
	for _, expr := range []string{
		`resets(rpclab_requests_total{role="latency"}[1h]) > 0`, `resets(rpclab_latency_seconds_bucket{role="latency"}[1h]) > 0`,
		`min_over_time(rpclab_requests_total{target="grpc-protobuf"}[1h]) > 0`,
	} {
		wantEqual(t, expr, query(expr), "[]")
	}
	wantEqual(t, "successes", query(`last_over_time(rpclab_requests_total{target="grpc-protobuf",outcome="ok"}[1h])`)[0].value(), all.Requests.OK)
	// Finished trials alone would change them six times.
	wantAtLeast(t, "changes of the count", query(`changes(rpclab_requests_total{target="grpc-protobuf",outcome="ok"}[1h])`)[0].value(), 7)
	wantAtLeast(t, "changes of the cost", query(`changes(rpclab_cost_per_month{target="grpc-protobuf"}[1h])`)[0].value(), 1)
}
