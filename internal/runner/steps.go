package runner

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"ridgeline/internal/suite"
)

// runSteps runs the steps in turn. The workers of a step stay for the next, which saves each GPU a new context.
func (q *queue) runSteps(ctx context.Context, steps suite.Steps) (err error) {
	for _, step := range steps {
		if len(step) == 1 {
			err = q.runPlan(ctx, step[0])
		} else {
			err = q.runSideBySide(ctx, step)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// runSideBySide runs plans at the same time. Each sees the records from before they started, and its own.
// Their records are stored as they come, and shown plan by plan once all have ended.
func (q *queue) runSideBySide(ctx context.Context, plans []suite.Plan) error {
	q.release(q.lastPlace)
	earlier := slices.Clip(q.visible)
	sides := make([]*queue, len(plans))
	group, groupCtx := errgroup.WithContext(ctx)
	for i, plan := range plans {
		side := &queue{execution: q.execution, agents: q.agents, isLane: true, isSide: true, visible: earlier}
		sides[i] = side
		group.Go(func() error { return side.runPlan(groupCtx, plan) })
	}
	err := group.Wait()
	for _, side := range sides {
		q.visible = append(q.visible, side.unshown...)
		q.unshown = append(q.unshown, side.unshown...)
	}
	if len(q.Lanes) == 1 {
		q.show()
	}
	return err
}
