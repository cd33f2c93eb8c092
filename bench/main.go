// Bench runs steady, packngo, the IONOS SDK and bare net/http against the
// simulator, in one process, and prints the tables of docs/performance.md.
//
//	go run -C bench .               # everything, in about ten minutes
//	go run -C bench . list fleet    # some sections
//	go run -C bench . -quick        # small sizes, to see that it works
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
)

// section measures one topic.
type section struct {
	name string
	run  func(r *report)
}

var sections = []section{
	{"convert", healthyConversions},
	{"faults", conversionsUnderFaults},
	{"creates", lostCreates},
	{"list", listing},
	{"get", costPerGet},
	{"connections", connections},
	{"fleet", fleets},
	{"limited", fleetsUnderOneLimit},
	{"ratelimit", rateLimits},
}

func main() {
	quick := flag.Bool("quick", false, "use small sizes; the figures then mean nothing")
	flag.Parse()
	if err := run(os.Stdout, *quick, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(out io.Writer, quick bool, only []string) error {
	var names []string
	for _, s := range sections {
		names = append(names, s.name)
	}
	for _, name := range only {
		if !slices.Contains(names, name) {
			return fmt.Errorf("no section %q: there are %s", name, strings.Join(names, ", "))
		}
	}
	r := &report{out: out, quick: quick}
	r.printf("%s, %s/%s, %d cores.\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, s := range sections {
		if len(only) == 0 || slices.Contains(only, s.name) {
			runtime.GC()
			s.run(r)
		}
	}
	return nil
}

// report prints Markdown.
type report struct {
	out   io.Writer
	quick bool
}

func (r *report) printf(format string, args ...any) { _, _ = fmt.Fprintf(r.out, format, args...) }

func (r *report) table(title string, columns ...string) {
	r.printf("\n### %s\n\n", title)
	r.row(columns...)
	r.printf("%s|\n", strings.Repeat("|---", len(columns)))
}

func (r *report) row(cells ...string) { r.printf("| %s |\n", strings.Join(cells, " | ")) }

// size is n, or much less in a quick run.
func (r *report) size(n int) int {
	if r.quick {
		return max(n/100, 1)
	}
	return n
}
