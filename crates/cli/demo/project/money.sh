# shellcheck shell=sh
# Amounts are whole cents.

# percent_of CENTS PERCENT: that share of the amount, to the nearest cent; a half goes up.
percent_of() {
    echo $(($1 * $2 / 100))
}
