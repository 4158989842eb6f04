"""The constants that are fitted, on generated data alone, by ``python -m benchmarks.calibrate``."""

# A gap's evidence is the fall in log density times the square root of the points along it, over this bar.
GAP_BAR = 1.6
CHANCE_FALL = 0.33  # The fall that evenly spread points show at their weakest seam.
FACING_WEIGHT = 0.17  # Points that face each other across a gap, as two curves do, lengthen its border.
FACING_FREE = 16.0  # Even a chance break in a curve has this many points near it.
SMALL_SHARE_COST = 0.45  # A small piece could have turned up in more places, so it needs more evidence.
DWARFED = 0.3  # A gap with less than this share of the evidence of the gap around it is a flaw inside one group,
UNMISTAKABLE = 3.0  # unless it clears the bar this many times over.
CLEAR_FALL = 2.7  # A fall this deep is a gap however few the points beside it,
UNMISTAKABLE_FALL = 4.0  # and one this deep is a gap whatever surrounds it.

# A dip's evidence is its depth in standard errors, over a bar that moves with how likely a valley was there.
VALLEY_BAR = 1.85
LOWEST_BAR = 1.3
CHANCE_DIP = 2.19  # The dips along one border add up only as far as they pass this.
PER_LINK_TRIED = 0.67  # A long chain of patches has many links that could dip by chance.
PER_CROSSING = 0.76  # Near neighbours on opposite sides speak against a border.
PER_SEPARATION = 2.79  # Patches that tile one shape lie about 3.5 standard deviations apart; farther is suspicious.
PER_DENSITY_STEP = 0.54  # Patches of one group have similar densities.
PER_OTHER_VALLEYS = 0.81  # Where most patches have a valley beside them, the piece is a field of blobs.
PER_FLATNESS = 0.73  # Patches without peaks are tiles of an evenly filled shape.
PER_ENCLOSING_GAP = 1.54  # Many patches inside a deep gap are more likely one lumpy shape.

# A fall from two peaks to their saddle counts past this much log density,
LEAST_FALL = 0.9
FALL_PER_ENCLOSING = 0.4  # plus this share of the fall in the gap around them,
FALL_BAR = 6.0  # times the square root of the smaller group's rows, over this bar.

# In the last look, a valley's evidence is held against this bar,
REVIEW_BAR = 0.9
PER_SMALLNESS = 0.15  # times this power of how small a cluster it would make.
STAY_NEAR_BAR = 0.5  # What overruling evidence costs, against the drop in evidence where the bar is then put.
