# shellcheck shell=sh

# total PRICE COUNT: what that many cost, in cents.
total() {
    echo $(($1 + $2))
}
