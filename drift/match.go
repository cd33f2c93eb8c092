package drift

import "context"

// costlyTrial is the number of steps above which the result of comparing two elements is remembered.
const costlyTrial = 32

// matcher pairs the elements of two lists that have no key.
//
// Rules make equality lopsided: a desired element that leaves a field to the
// server equals several observed ones. So the pairing is a maximum bipartite
// matching. To keep that linear, an element is only tried against the candidates
// that a traitIndex names.
type matcher struct {
	listPair
	walk, trial *walk
	index       *traitIndex     // It is built when it is first needed.
	results     map[[2]int]bool // It holds the costly trials, so that nested lists are not compared twice.

	partner, owner []int // They lead from desired to observed elements, and back.

	search    int   // It numbers the searches for an augmenting path.
	visitedIn []int // It holds the last search that visited each observed element.
}

func (w *walk) newMatcher(l listPair) *matcher {
	return &matcher{
		listPair:  l,
		walk:      w,
		trial:     &walk{matched: w.matched},
		results:   map[[2]int]bool{},
		partner:   allUnpaired(len(l.want)),
		owner:     allUnpaired(len(l.have)),
		search:    1,
		visitedIn: make([]int, len(l.have)),
	}
}

func (m *matcher) traits(ctx context.Context) *traitIndex {
	if m.index == nil {
		m.index = newTraitIndex(ctx, m.listPair)
	}
	return m.index
}

func (m *matcher) candidatesFor(ctx context.Context, i int) *candidates {
	if len(m.have) <= 1 {
		return &candidates{members: m.own()}
	}
	return m.traits(ctx).candidatesFor(i)
}

func (m *matcher) equal(ctx context.Context, i, j int) (bool, error) {
	if equal, known := m.results[[2]int{i, j}]; known {
		return equal, nil
	}
	d := m.d.element(m.want, i)
	m.trial.steps = 0
	out, err := m.trial.compare(ctx, m.scope.step(d.key), d, m.o.element(m.have, j))
	m.walk.steps += m.trial.steps
	if m.trial.steps > costlyTrial {
		m.results[[2]int{i, j}] = !out.changed
	}
	return !out.changed, err
}

func (m *matcher) pair(i, j int) { m.partner[i], m.owner[j] = j, i }

// pairEqual pairs as many equal elements as can be.
func (m *matcher) pairEqual(ctx context.Context) ([]int, error) {
	if len(m.have) > 1 {
		m.pairIdentical()
	}
	for i := range m.want {
		if err := m.pairWithFree(ctx, i); err != nil {
			return nil, err
		}
	}
	for i := range m.want {
		if m.partner[i] != unpaired {
			continue
		}
		found, err := m.augment(ctx, i)
		if err != nil {
			return nil, err
		}
		// A search that fails proves its elements useless until some search succeeds.
		if found {
			m.search++
		}
	}
	return m.partner, nil
}

// pairIdentical needs no traits, so it also keeps lists without any linear.
func (m *matcher) pairIdentical() {
	free := map[string][]int{}
	for _, j := range m.own() {
		key := fingerprint(m.have[j])
		free[key] = append(free[key], j)
	}
	for i, v := range m.want {
		if key := fingerprint(v); len(free[key]) > 0 {
			m.pair(i, free[key][0])
			free[key] = free[key][1:]
		}
	}
}

// pairWithFree gives desired element i, if it has no partner, the first free element that equals it.
func (m *matcher) pairWithFree(ctx context.Context, i int) error {
	if m.partner[i] != unpaired {
		return nil
	}
	c := m.candidatesFor(ctx, i)
	for c.paired < len(c.members) && m.owner[c.members[c.paired]] != unpaired {
		c.paired++
	}
	for _, j := range c.members[c.paired:] {
		if m.owner[j] != unpaired {
			continue
		}
		equal, err := m.equal(ctx, i, j)
		if err != nil {
			return err
		}
		if equal {
			m.pair(i, j)
			break
		}
	}
	return nil
}

// augment finds a partner for i, moving earlier pairs aside where they have another choice.
func (m *matcher) augment(ctx context.Context, i int) (bool, error) {
	c := m.candidatesFor(ctx, i)
	if c.search != m.search {
		c.search, c.visited = m.search, 0
	}
	for next := 0; ; next++ {
		for c.visited < len(c.members) && m.visitedIn[c.members[c.visited]] == m.search {
			c.visited++
		}
		next = max(next, c.visited)
		if next >= len(c.members) {
			return false, nil
		}
		found, err := m.takeOver(ctx, i, c.members[next])
		if found || err != nil {
			return found, err
		}
	}
}

// takeOver pairs i with j if they are equal, and j is free or its owner finds another partner.
func (m *matcher) takeOver(ctx context.Context, i, j int) (bool, error) {
	alreadyTried := m.partner[i] == unpaired && m.owner[j] == unpaired // pairWithFree did so.
	if alreadyTried || m.visitedIn[j] == m.search {
		return false, nil
	}
	ok, err := m.equal(ctx, i, j)
	if err != nil || !ok {
		return false, err
	}
	m.visitedIn[j] = m.search
	if m.owner[j] != unpaired {
		ok, err = m.augment(ctx, m.owner[j])
	}
	if ok {
		m.pair(i, j)
	}
	return ok, err
}

// pairAlike pairs equal elements, and then those that were evidently edited:
// the ones that share traits which no other element has, and last the ones that
// are left at the same position in lists of the same length.
func (m *matcher) pairAlike(ctx context.Context) ([]int, error) {
	own := m.own()
	if len(m.want) == 1 && len(own) == 1 {
		return own, nil
	}
	if _, err := m.pairEqual(ctx); err != nil {
		return nil, err
	}
	index := m.traits(ctx)
	timesWanted := map[trait]int{}
	for _, traits := range index.wanted {
		for _, t := range traits {
			timesWanted[t]++
		}
	}
	for i := range m.want {
		if m.partner[i] == unpaired {
			m.pairByVote(i, index, timesWanted)
		}
	}
	if len(m.want) != len(own) {
		return m.partner, nil
	}
	for i, j := range own {
		if m.partner[i] == unpaired && m.owner[j] == unpaired {
			m.pair(i, j)
		}
	}
	return m.partner, nil
}

// pairByVote pairs i with the free element that has most of the traits which only these two have.
func (m *matcher) pairByVote(i int, index *traitIndex, timesWanted map[trait]int) {
	votes, best := map[int]int{}, unpaired
	for _, t := range index.wanted[i] {
		holders := index.byTrait[t]
		if timesWanted[t] > 1 || holders == nil || len(holders.members) > 1 {
			continue
		}
		j := holders.members[0]
		if m.owner[j] != unpaired {
			continue
		}
		votes[j]++
		if votes[j] > votes[best] {
			best = j
		}
	}
	if best != unpaired {
		m.pair(i, best)
	}
}
