package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// refuseEmptyFlags keeps an unset shell variable, as in --tag "$TAG", from widening a selection.
func refuseEmptyFlags(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(f *pflag.Flag) {
		isBlank := func(v string) bool { return strings.TrimSpace(v) == "" }
		if f.Name != "description" && slices.ContainsFunc(flagValues(f), isBlank) {
			err = fmt.Errorf("--%s is empty", f.Name)
		}
	})
	return err
}

// flagValues has one value for each time that a repeatable flag was given.
func flagValues(f *pflag.Flag) []string {
	if list, ok := f.Value.(pflag.SliceValue); ok {
		return list.GetSlice()
	}
	return []string{f.Value.String()}
}

// amount is the value of a flag that cannot be negative.
type amount[T int | float64 | time.Duration] struct{ value *T }

func nonNegative[T int | float64 | time.Duration](value *T) amount[T] { return amount[T]{value} }

func (a amount[T]) Set(text string) (err error) {
	want := "a whole number, 0 or more"
	switch p := any(a.value).(type) {
	case *int:
		*p, err = strconv.Atoi(text)
	case *float64:
		want = "a number, 0 or more"
		*p, err = strconv.ParseFloat(text, 64)
	case *time.Duration:
		want = "a duration such as 500ms, 30s or 5m"
		*p, err = time.ParseDuration(text)
	}
	if n := float64(*a.value); err != nil || n < 0 || math.IsNaN(n) || math.IsInf(n, 0) {
		return errors.New("want " + want)
	}
	return nil
}

func (a amount[T]) String() string {
	if *a.value == 0 {
		return "0" // which help does not show as a default
	}
	return fmt.Sprint(*a.value)
}

func (a amount[T]) Type() string {
	if _, ok := any(a.value).(*time.Duration); ok {
		return "duration"
	}
	return "number"
}

func required(cmd *cobra.Command, flags ...string) {
	for _, flag := range flags {
		_ = cmd.MarkFlagRequired(flag) // fails only for a flag that is not there
	}
}
