package drift_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/internal/driftcases"
)

func TestUpgradeCases(t *testing.T) {
	type input struct {
		From  int
		State any
		Steps []struct {
			Do    string
			Paths []string
			Value any
		}
	}
	driftcases.Run(t, "state_upgrade", "upgrade", func(t *testing.T, c driftcases.Case[input]) {
		var chain []drift.Step
		for _, step := range c.Input.Steps {
			convert := map[string]func(drift.At, any) (any, error){
				"string_to_int": drift.StringToInt, "int_to_string": drift.IntToString, "fill_empty": drift.FillEmpty(step.Value),
			}[step.Do]
			var parts []drift.Step
			for _, path := range step.Paths {
				parts = append(parts, drift.Convert(path, convert))
			}
			chain = append(chain, drift.Steps(parts...))
		}
		got, err := drift.Upgrade([]byte(encode(t, c.Input.State)), c.Input.From, chain...)
		switch c.Failure() {
		case "":
			require.NoError(t, err)
			assert.Equal(t, driftcases.Decode[any](t, c.Expect), driftcases.Decode[any](t, got))
			return
		case "future_version":
			require.ErrorIs(t, err, drift.ErrFutureVersion)
		default:
			var at *drift.PathError
			require.ErrorAs(t, err, &at)
			assert.Equal(t, c.ErrorPath, at.Path.String())
		}
		assert.Nil(t, got)
	})
}

func TestUpgradeRefusesBadInput(t *testing.T) {
	portToNumber := drift.Convert("port", drift.StringToInt)
	for want, c := range map[string]struct {
		state string
		from  int
		step  drift.Step
	}{
		"not a JSON object": {`[]`, 0, portToNumber},
		"read state":        {`{"a":`, 0, portToNumber},
		"negative":          {`{}`, -1, portToNumber},
		"step is nil":       {`{}`, 0, nil},
		"empty segment":     {`{}`, 0, drift.Convert("a.", drift.StringToInt)},
	} {
		_, err := drift.Upgrade([]byte(c.state), c.from, c.step)
		require.ErrorContains(t, err, want)
	}
}
