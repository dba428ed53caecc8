package main

import (
	"context"

	"github.com/viewcount/viewcount/internal/query"
)

type rulesCommand struct {
	Flags readFlags `embed:""`

	Show showRulesCommand `cmd:"" default:"1" hidden:""`
	Add  addRuleCommand   `cmd:"" help:"Add a name for the item, at the end of its list. Any other change is a rebuild."`
}

type showRulesCommand struct{}

func (*showRulesCommand) Run(ctx context.Context, parent *rulesCommand) error {
	return parent.Flags.print(ctx, func(reader *query.Reader) (answer, error) {
		counter, err := reader.Counter(ctx)
		result := answer{json: counter.Rules, header: []string{"RULE", "VALUE"}}
		for _, rule := range counter.Rules.Describe() {
			result.rows = append(result.rows, []any{rule[0], rule[1]})
		}
		return result, err
	})
}

type addRuleCommand struct {
	ItemField string `required:"" placeholder:"NAME" help:"A name or dotted path under which events have their item."`
}

func (c *addRuleCommand) Run(ctx context.Context, parent *rulesCommand) error {
	return servers{Postgres: parent.Flags.Postgres}.act(ctx, func(s *servers) error { return s.AddItemField(ctx, c.ItemField) })
}
