package rules

import (
	"fmt"
	"slices"
	"strings"
)

// Only picks a counter's events from a topic that carries others too. An event
// must have, in every field named, one of the values given for that field.
type Only []Condition

// Condition is one --only FIELD=VALUE.
type Condition struct {
	Field string `json:"field"`
	Value string `json:"value"`
}

// noConditions is how --only says "every event", so that a rebuild can lift the rule.
const noConditions = "none"

func parseOnly(texts []string) (Only, error) {
	if slices.Equal(texts, []string{noConditions}) {
		return nil, nil
	}
	var only Only
	for _, text := range texts {
		field, value, found := strings.Cut(text, "=")
		if !found || !storable(value) {
			return nil, fmt.Errorf("--only: %q is not FIELD=VALUE: give one like type=page, or %s for every event", text, noConditions)
		}
		if err := checkName("--only", field); err != nil {
			return nil, err
		}
		only = append(only, Condition{Field: strings.TrimSpace(field), Value: value})
	}
	return only, nil
}

func (o Only) String() string {
	if len(o) == 0 {
		return noConditions
	}
	texts := make([]string, len(o))
	for i, condition := range o {
		texts[i] = condition.Field + "=" + condition.Value
	}
	return strings.Join(texts, " ")
}

// canonical is the same for conditions that differ only in order or spelling.
func (o Only) canonical() []string {
	texts := make([]string, len(o))
	for i, condition := range o {
		texts[i] = Fold(condition.Field) + "=" + condition.Value
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}
