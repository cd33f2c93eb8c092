package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/steady-sdk/steady/sim"
)

// faultKinds leaves out the rival writer, which only Go code can play.
func faultKinds() []sim.FaultKind {
	return append(slices.DeleteFunc(sim.AllFaults(), func(k sim.FaultKind) bool { return k == sim.Rival }), sim.Random)
}

func faultHelp() string {
	var kinds []string
	for row := range slices.Chunk(texts(faultKinds()), 5) {
		kinds = append(kinds, "  "+strings.Join(row, ", "))
	}
	return "Kinds of fault:\n" + strings.Join(kinds, ",\n") + `

Keys of a fault:
  route    a method, the end of a path or both, with * for a segment (default: all)
  rate     the chance that a matching request is hit, up to 1 (default 1)
  skip     let so many matching requests through first
  times    end after so many hits (default: never)
  delay    for slow, late-write, hang-write, too-many and random (default 1s)
  status   the HTTP status, for kinds that answer with an error`
}

var faultRoute = regexp.MustCompile(`^((?i:GET|POST|PUT|PATCH|DELETE)( +/\S+)?|/\S+)$`)

// parseFault reads KIND[,KEY=VALUE...].
func parseFault(text string) (sim.Fault, error) {
	parts := strings.Split(text, ",")
	f := sim.Fault{Kind: sim.FaultKind(strings.TrimSpace(parts[0])), Delay: time.Second}
	if !slices.Contains(faultKinds(), f.Kind) {
		return f, fmt.Errorf("unknown kind: want one of %s", strings.Join(texts(faultKinds()), ", "))
	}
	seen := map[string]bool{}
	for _, part := range parts[1:] {
		key, value, _ := strings.Cut(strings.TrimSpace(part), "=")
		if seen[key] {
			return f, fmt.Errorf("%s is given twice", key)
		}
		seen[key] = true
		if err := setFault(&f, key, value); err != nil {
			return f, fmt.Errorf("%s: %w", key, err)
		}
	}
	return f, nil
}

func setFault(f *sim.Fault, key, value string) (err error) {
	switch key {
	case "route":
		f.Route = value
		if !faultRoute.MatchString(value) {
			return errors.New(`want a method, a path or both, such as "POST /ports/*/bond"`)
		}
	case "rate":
		f.Rate, err = strconv.ParseFloat(value, 64)
		if err == nil && f.Rate > 0 && f.Rate <= 1 {
			return nil
		}
		return errors.New("want a number above 0 and up to 1")
	case "status":
		f.Status, err = strconv.Atoi(value)
		if err != nil || f.Status < 400 || f.Status > 599 {
			return errors.New("want 400 to 599")
		}
	case "skip":
		return nonNegative(&f.Skip).Set(value)
	case "times":
		return nonNegative(&f.Times).Set(value)
	case "delay":
		return nonNegative(&f.Delay).Set(value)
	default:
		return errors.New("unknown key: want route, rate, skip, times, delay or status")
	}
	return nil
}
