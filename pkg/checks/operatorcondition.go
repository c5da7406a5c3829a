package checks

import (
	"fmt"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// operatorCondition finds an operator that has asked not to be upgraded. OLM leaves the new CSV Pending until that ends.
func operatorCondition(b *facts.Bundle) []Finding {
	reason, refuses := b.NotUpgradeable.Get()
	if !refuses {
		return nil
	}
	return []Finding{{
		Code: OperatorNotUpgradeable, Class: Waiting,
		Summary: fmt.Sprintf("%s must wait, because %s says that it cannot be upgraded: %s", b.Describe(), b.Replaces, text.Truncate(reason, 150)),
		Fix:     "see to that, or override Upgradeable in its OperatorCondition",
	}}
}
