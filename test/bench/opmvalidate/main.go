// Opmvalidate is opm's validate command by itself: the baseline of the check row.
package main

import (
	"log"

	"github.com/operator-framework/operator-registry/cmd/opm/validate"
)

func main() {
	if err := validate.NewCmd().Execute(); err != nil {
		log.Fatal(err)
	}
}
