package gate

import (
	"fmt"
	"strconv"
	"strings"
)

// Ticket names the generation in which work began.
type Ticket struct {
	Generation uint64
	// Keeper is random for each keeper, so that no ticket revives even if the
	// stored generation is deleted.
	Keeper uint64
}

func (t Ticket) String() string { return fmt.Sprintf("g%d-%016x", t.Generation, t.Keeper) }

// ParseTicket takes only what String writes.
func ParseTicket(s string) (Ticket, error) {
	generation, keeper, _ := strings.Cut(strings.TrimPrefix(s, "g"), "-")
	var t Ticket
	t.Generation, _ = strconv.ParseUint(generation, 10, 64)
	t.Keeper, _ = strconv.ParseUint(keeper, 16, 64)
	if t.String() != s {
		return Ticket{}, fmt.Errorf("%q is not a ticket: `interlock capture begin` prints one", s)
	}
	return t, nil
}

// Move is one file to publish. Both paths are absolute.
type Move struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// GenerationName is how the audit log names a generation.
func GenerationName(generation uint64) string { return fmt.Sprint("generation ", generation) }
