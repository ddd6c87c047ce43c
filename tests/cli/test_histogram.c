#include "cli/bench/histogram.h"
#include "tests/support/unit.h"

TEST_CASE(percentiles_are_within_one_bucket_above_the_truth)
{
    static struct latency_histogram histogram;
    assert_int_equal(histogram_percentile(&histogram, 500), 0);
    for (uint64_t i = 1; i <= 1000; i++)
        histogram_add(&histogram, i * i * i * 7);
    for (uint64_t i = 1; i <= 1000; i++) {
        uint64_t truth = i * i * i * 7;
        assert_in_range(histogram_percentile(&histogram, (unsigned)i), truth, truth + truth / 128);
    }
    assert_int_equal(histogram_percentile(&histogram, 1000), UINT64_C(7000000000));
}

TEST_CASE(the_extremes_fit)
{
    static struct latency_histogram histogram;
    histogram_add(&histogram, 0);
    histogram_add(&histogram, UINT64_MAX);
    assert_int_equal(histogram_percentile(&histogram, 500), 0);
    assert_int_equal(histogram_percentile(&histogram, 501), UINT64_MAX);
}

int main(void)
{
    return run_test_cases(NULL, NULL);
}
