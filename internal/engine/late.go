package engine

// Late reports whether time ran out before all the facts were gathered, so that asking again may find more.
func (r Report) Late() bool {
	for _, image := range imagesOf(r.Facts.Bundles, r.Facts.NeighbourBundles) {
		if image.NodeLate {
			return true
		}
	}
	return r.cutShort || r.hurried
}
