package aggregator

import "context"

// Bounds that the tests on real servers must cross.
const (
	PendingPage   = pendingPage
	SeekDistance  = seekDistance
	GroupSize     = largestGroup
	ShardsPerLoad = shardsPerLoad
)

// Stepped is a session whose stages run only when a test says so. Its worker's clock must stand still.
type Stepped struct{ *session }

// Step opens a session.
func (w *Worker) Step(ctx context.Context, partitions ...int32) (Stepped, error) {
	s, err := w.openSession(ctx, partitions)
	return Stepped{s}, err
}

// Poll reads and judges what one poll brings.
func (s Stepped) Poll(ctx context.Context) error {
	ended, err := s.reader.step(ctx)
	if ended != nil {
		panic("a round has ended unasked")
	}
	return err
}

// Lags tells whether the session knows of records that it has not read.
func (s Stepped) Lags() bool {
	return s.reader.again != nil || s.reader.live != nil && s.reader.live.lags()
}

// Claim ends the batch and makes its claims. It returns the batch's flush.
func (s Stepped) Claim(ctx context.Context) (flush func() error, err error) {
	b, err := s.claimer.claim(ctx, s.reader.cut(true))
	return func() error { return s.flusher.flush(ctx, b) }, err
}
