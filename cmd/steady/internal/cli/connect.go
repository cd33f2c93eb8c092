package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/ironic"
	"github.com/steady-sdk/steady/resilient"
)

// connection holds the flags of every command that calls an API.
type connection struct {
	poll    resilient.PollPolicy
	retry   resilient.RetryPolicy
	timeout time.Duration
	verbose bool
	project string
	login   steady.IONOSLogin
	cloud   string
	// inDoubtSince is when a write of an earlier run failed, which may still land.
	inDoubtSince time.Time
}

// connected gives a group of commands the flags of a connection.
func (a *app) connected(cmd *cobra.Command) *cobra.Command {
	flags := cmd.PersistentFlags()
	flags.Var(nonNegative(&a.timeout), "timeout", "give up after so long, not counting the prompt (default: no limit)")
	flags.Var(nonNegative(&a.poll.Timeout), "poll-timeout", "longest wait for one change to show (default 2m)")
	flags.Var(nonNegative(&a.poll.Interval), "poll-interval", "first pause of such a wait (default 200ms)")
	flags.Var(nonNegative(&a.poll.MaxStaleness), "max-staleness", "state that every read shows a write after so long (default: 1m, waited for only after a stale read)")
	flags.Var(nonNegative(&a.poll.MaxWriteDelay), "max-write-delay", "state that a failed write cannot land after so long (default: 1m)")
	flags.Var(nonNegative(&a.retry.RequestsPerSecond), "rate-limit", "most requests a second (default: no limit)")
	flags.Var(nonNegative(&a.retry.MaxAttempts), "max-attempts", "most tries of a request that is safe to repeat (default 5)")
	flags.TimeVar(&a.inDoubtSince, doubtFlag, time.Time{}, []string{time.RFC3339}, "first wait out a write that failed at this `time`; the resume line sets it")
	flags.BoolVar(&a.verbose, "verbose", false, "log each request on standard error")
	return cmd
}

// env ignores the blanks and carriage returns that a sourced file can leave around a value.
func env(name string) string { return strings.TrimSpace(os.Getenv(name)) }

func (a *app) metal() (disconnect func(), err error) {
	url, token := env("METAL_API_URL"), cmp.Or(env("METAL_AUTH_TOKEN"), env("PACKET_AUTH_TOKEN"))
	switch {
	case url == "":
		return nil, invalidf(`METAL_API_URL is not set. Equinix Metal has closed, so there is no default; "steady sim" serves a simulator`)
	case token == "":
		return nil, invalidf("neither METAL_AUTH_TOKEN nor PACKET_AUTH_TOKEN is set")
	}
	return a.connect(steady.WithMetal(url, token))
}

// ionos finds credentials as the vendor's tools do: in the environment, and then in their configuration file.
func (a *app) ionos() (disconnect func(), err error) {
	return a.connect(steady.WithIONOSLogin(a.login))
}

// openStack finds credentials as the openstack command does: in clouds.yaml, or else in the environment.
func (a *app) openStack() (disconnect func(), err error) {
	options := []ironic.Option{ironic.WithCloud(a.cloud), ironic.WithPolling(a.poll), ironic.WithRetry(a.retry), ironic.WithUserAgent(userAgent)}
	if a.verbose {
		options = append(options, ironic.WithLogger(a.logger()))
	}
	a.ironic, err = ironic.NewClient(options...)
	if err != nil {
		return nil, err
	}
	return a.ironic.Close, nil
}

// connectedToIONOS is [app.connected], with the flags that choose credentials.
func (a *app) connectedToIONOS(cmd *cobra.Command) *cobra.Command {
	flags := cmd.PersistentFlags()
	flags.StringVar(&a.login.ConfigFile, "config", "", "IONOS configuration `file` (default: $IONOS_CONFIG_FILE, or the vendor's own)")
	flags.StringVar(&a.login.Profile, "profile", "", "`name` of a profile in it (default: $IONOS_CURRENT_PROFILE, or its current one)")
	_ = cmd.MarkPersistentFlagFilename("config") // It fails only for a flag that is not there.
	return a.connected(cmd)
}

func (a *app) projectFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.project, "project", "", "project `id` (default: $METAL_PROJECT_ID)")
}

func (a *app) projectID() (string, error) {
	if id := cmp.Or(a.project, env("METAL_PROJECT_ID")); id != "" {
		return id, nil
	}
	return "", invalidf("no project: pass --project or set METAL_PROJECT_ID")
}

// backEnd reads the environment for one API, and gives the app a client for it.
type backEnd func() (disconnect func(), err error)

const userAgent = "steady-cli"

func (a *app) connect(api steady.Option) (disconnect func(), err error) {
	options := []steady.Option{api, steady.WithPolling(a.poll), steady.WithRetry(a.retry), steady.WithUserAgent(userAgent)}
	if a.verbose {
		options = append(options, steady.WithLogger(a.logger()))
	}
	a.client, err = steady.NewClient(options...)
	if err != nil {
		return nil, err
	}
	return func() { a.client.Close() }, nil
}

func (a *app) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(logWriter{a}, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

// logWriter keeps log records clear of the progress line.
type logWriter struct{ a *app }

func (w logWriter) Write(record []byte) (int, error) {
	w.a.Stderr.Lines(strings.TrimSuffix(string(record), "\n"))
	return len(record), nil
}

// reachable takes the result of a plain read, and fails if the API gave no answer
// or refused the credentials. Consistent reads wait out an outage, so without it
// a wrong URL would take the whole of --poll-timeout to show.
func reachable[T any](_ T, _ *steady.Response, err error) error {
	if api, answered := errors.AsType[*steady.APIError](err); answered && api.StatusCode != http.StatusUnauthorized {
		return nil
	}
	return err
}

// call is [app.run] for a command that needs a client.
func (a *app) call(api backEnd, body func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return a.run(func(ctx context.Context, args []string) error {
		disconnect, err := api()
		if err != nil {
			return err
		}
		defer disconnect()
		if a.timeout > 0 {
			var cancel func()
			ctx, cancel = a.timer.start(ctx, a.timeout)
			defer cancel()
		}
		ctx, stopNotices := a.withNotices(ctx)
		defer stopNotices()
		err = a.waitOutEarlierRun(ctx)
		if err == nil {
			err = body(ctx, args)
		}
		a.resumeAfterDoubt(err)
		if err != nil && ctx.Err() != nil {
			return stopped(ctx)
		}
		return err
	})
}
