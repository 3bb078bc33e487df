package html

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"rpclab/internal/report/html/pagetest"
	"rpclab/result"
)

const hostile = `</script><!--<script>document.title="ran"</script><img src=x onerror=alert(1)></style></select>"'&amp;` +
	"\x1b[31m\u202e\u2028" +
	"WWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWW"

// tab is a page in the browser.
type tab struct {
	*testing.T
	*pagetest.Browser
}

func eval[T any](t tab, expression string) (value T) {
	t.Helper()
	if err := t.Eval(expression, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func (t tab) call(method string, params pagetest.Params) {
	t.Helper()
	if err := t.Call(method, params, nil); err != nil {
		t.Fatal(err)
	}
}

// settled lets the page draw what it has put off.
const settled = `new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))`

// inked lists the charts' titles. Below the marks' tags only data has a strong colour, so a chart with none is blank.
const inked = `[...document.querySelectorAll(".plot")].map(figure => {
	const canvas = figure.querySelector("canvas"), {data} = canvas.getContext("2d").getImageData(0, 18, canvas.width, canvas.height - 18);
	const coloured = data.some((red, i) => i % 4 === 0 && data[i+3] > 200 &&
		Math.max(Math.abs(red - data[i+1]), Math.abs(red - data[i+2])) > 60);
	return (coloured ? "" : "BLANK ") + figure.querySelector("b").textContent;
})`

func (t tab) drew(titles ...string) {
	t.Helper()
	got := strings.Join(eval[[]string](t, inked), "\n") + "\n"
	for _, title := range titles {
		holds(t.T, got, title+"\n")
	}
	if strings.Contains(got, "BLANK") {
		t.Errorf("some charts are blank:\n%s", got)
	}
	if over := eval[int](t, `document.documentElement.scrollWidth - document.documentElement.clientWidth`); over > 0 {
		t.Errorf("the page scrolls %d pixels sideways", over)
	}
}

func TestInChromium(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a browser")
	}
	program := pagetest.Find()
	if runtime.GOOS == "windows" || program == "" && os.Getenv("CI") != "true" {
		t.Skip("needs chromium on the PATH, and pipes to it")
	} else if program == "" {
		t.Fatal("chromium is not on the PATH")
	}
	browser, err := pagetest.Start(t.Context(), program)
	if err != nil {
		t.Fatal(err)
	}
	defer browser.Close()
	visit := func(name string, r *result.Result, screen pagetest.Screen, check func(tab)) {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "report.html")
			if err := os.WriteFile(path, []byte(written(t, r)), 0o600); err != nil {
				t.Fatal(err)
			}
			if _, err := browser.Open(path, screen); err != nil {
				t.Fatal(err)
			}
			check(tab{t, browser})
			if browser.Complaints != nil || len(browser.Requests) != 1 {
				t.Errorf("want a silent console and a request for the file alone, got %q and %q", browser.Complaints, browser.Requests)
			}
		})
	}
	plain := everything("")
	dark := pagetest.Phone
	dark.Dark = true

	visit("every chart", plain, pagetest.Laptop, func(t tab) {
		t.drew("p50 latency", "Server peak memory", "Successes, in the first round", "p99 latency of each trial", "Latency, size=1KB",
			"Throughput", "Latency", "Heat map", "CPU", "Memory", "Garbage collections", `queue_length{queue="mail"}`,
			"Server CPU by the rate of garbage collections")
		if n := eval[int](t, `document.querySelectorAll(".frames button").length`); n < 100 {
			t.Errorf("the flame graph has %d frames", n)
		}
		bottom := eval[float64](t, `document.querySelector(".cards").getBoundingClientRect().bottom`)
		if bottom > float64(pagetest.Laptop.Height) {
			t.Errorf("the summary ends at %v, below the first screen", bottom)
		}
		holds(t.T, eval[string](t, `document.querySelector("footer").textContent`), "Permission is hereby granted")
	})

	visit("hostile text on a dark phone", everything(hostile), dark, func(t tab) {
		t.drew("Heat map")
		for _, place := range []string{"h1", ".cards", "#command", "#caveats", "#results", "#ranking", "#load-curves .key:nth-of-type(2)",
			"#timeline select", "#timeline .linked", "#timeline .marks", ".frames"} {
			holds(t.T, eval[string](t, `document.querySelector("`+place+`").textContent`),
				`</script><!--<script>document.title="ran"</script><img src=x`, `\x1b[31m\u202e\u2028`)
		}
		if eval[bool](t, `document.title === "ran" || document.images.length > 0 ||
			document.querySelectorAll("script:not([type='application/json'])").length !== 2`) {
			t.Error("text became markup")
		}
		if paper := eval[string](t, `getComputedStyle(document.body).backgroundColor`); paper == "rgb(255, 255, 255)" {
			t.Error("the page is white in the dark")
		}
	})

	visit("the policy", plain, pagetest.Laptop, func(t tab) {
		refused := eval[string](t, `new Promise(done => {
			addEventListener("securitypolicyviolation", e => done(e.effectiveDirective));
			document.head.append(Object.assign(document.createElement("style"), {textContent: "body {color: red}"}));
			setTimeout(done, 20000, "nothing");
		})`)
		eval[bool](t, settled)
		if refused != "style-src-elem" || t.Complaints == nil {
			t.Errorf("an added style: %s was refused, with the complaints %q", refused, t.Complaints)
		}
		t.Complaints = nil
	})

	visit("every view", plain, pagetest.Laptop, func(t tab) {
		seen := map[string]bool{}
		for _, i := range []string{"1", "2", "25"} {
			eval[bool](t, `for (const s of document.querySelectorAll("select")) {
				s.selectedIndex = `+i+` % s.length;
				s.dispatchEvent(new Event("change"));
			}; `+settled)
			t.drew("Heat map")
			seen[eval[string](t, `document.querySelector("#timeline canvas").toDataURL()`)] = true
		}
		if len(seen) != 3 || eval[bool](t, `!!document.querySelector(".flame")`) {
			t.Error("the picker did not change the trial")
		}
	})

	visit("cursor, zoom and flame graph", pagetest.Run(time.Minute), pagetest.Laptop, func(t tab) {
		box := eval[struct{ X, Y, Width float64 }](t,
			`{ const over = document.querySelector("#timeline .u-over"); over.scrollIntoView();
			`+settled+`.then(() => over.getBoundingClientRect().toJSON()) }`)
		mouse := func(action string, share float64, clicks int) {
			t.call("Input.dispatchMouseEvent", pagetest.Params{"type": "mouse" + action, "x": box.X + share*box.Width, "y": box.Y + 20,
				"button": "left", "clickCount": clicks})
			eval[bool](t, settled)
		}
		readouts := func(share float64) []string {
			mouse("Moved", share, 0)
			return eval[[]string](t, `[...document.querySelectorAll("#timeline .readout:not([hidden])")].map(box => box.textContent)`)
		}
		whole := readouts(0.503)
		if len(whole) < 7 || !strings.HasPrefix(whole[0], "30.2 s\nsuccesses: ") || !strings.HasPrefix(whole[1], "30.2 s\np50: ") {
			t.Errorf("halfway through a minute the charts read %q", whole)
		}
		mouse("Pressed", 0.1, 1)
		mouse("Moved", 0.2, 0)
		mouse("Released", 0.2, 1)
		if zoomed := readouts(0.503); len(zoomed) < 2 || !strings.HasPrefix(zoomed[1], "9 s\n") {
			t.Errorf("halfway from 6 s to 12 s the charts read %q", zoomed)
		}
		mouse("Pressed", 0.5, 2)
		mouse("Released", 0.5, 2)
		if again := readouts(0.503); !slices.Equal(again, whole) {
			t.Errorf("after a double click the charts read %q", again)
		}
		width := eval[string](t, `{ const second = () => document.querySelectorAll(".frames button")[1];
			second().click(); second().style.width }`)
		if width != "100%" {
			t.Errorf("a clicked frame is %s wide", width)
		}
	})

	visit("print", plain, dark, func(t tab) {
		eval[bool](t, `addEventListener("beforeprint", () => { window.printed = [getComputedStyle(document.body).backgroundColor,
			String(document.querySelectorAll("main details:not([open])").length)] }); true`)
		t.call("Page.printToPDF", pagetest.Params{"pageRanges": "1"})
		if got := eval[[]string](t, `printed`); !slices.Equal(got, []string{"rgb(255, 255, 255)", "0"}) {
			t.Errorf("want white paper and nothing folded, got %q", got)
		}
		t.drew("Heat map")
	})

	visit("an import", imported(), pagetest.Phone, func(t tab) { t.drew("Latency") })
	visit("no trial", &result.Result{}, pagetest.Phone, func(t tab) { t.drew() })

	visit("no JavaScript", plain, pagetest.Screen{Width: 375, Height: 812, NoScript: true}, func(t tab) {
		holds(t.T, eval[string](t, `document.body.innerText`), plain.Conclusion, "These charts need JavaScript.", "CPU/req",
			"rpclab run made-up.yaml")
		if eval[bool](t, `!!document.querySelector("canvas") ||
			document.querySelector("#ranking .range").getBoundingClientRect().width === 0`) {
			t.Error("want intervals, and no canvas")
		}
	})
}
