package isokex

import (
	"context"
	"strings"
	"sync/atomic"

	"isokex.invalid/isokex/isokexpb"
)

const maxProblemSize = 200 // The daemon keeps no more bytes than this.

// A problemReporter keeps the daemon informed of a watcher's latest problem.
type problemReporter struct {
	text    atomic.Value // A string, which is empty when all is well.
	changed chan struct{}
}

func newProblemReporter() *problemReporter {
	r := &problemReporter{changed: make(chan struct{}, 1)}
	r.text.Store("")
	return r
}

func (r *problemReporter) set(problem error) {
	r.text.Store(describeProblem(problem))
	signal(r.changed)
}

// describeProblem makes text that the daemon accepts, and that is empty only for nil.
func describeProblem(problem error) string {
	if problem == nil {
		return ""
	}
	text := problem.Error()
	if text == "" {
		return "no reason given"
	}
	if len(text) > maxProblemSize {
		text = text[:maxProblemSize]
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "?"), "?")
}

// reportOn reports the present problem, and each change of it, until stop is called.
func (r *problemReporter) reportOn(stream *exchange) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for reported := ""; ctx.Err() == nil; {
			if text := r.text.Load().(string); text != reported {
				reported = text
				// A report fails only if the stream has ended, and the watch learns that by itself.
				report := &isokexpb.WatchReport{Watch: stream.id, Problem: text}
				stream.connection.call(ctx, &isokexpb.Request{Body: &isokexpb.Request_WatchReport{WatchReport: report}})
			}
			select {
			case <-r.changed:
			case <-ctx.Done():
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}
