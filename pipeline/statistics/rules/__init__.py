"""Rules that the real training rows keep: finding them, enforcing them, and counting violations.

Whether a rule is found must not depend on the columns' units. So each search decides by ranks, counts and
fitted coefficients, and looks at the numbers as they are written only to word the rule plainly.
"""
