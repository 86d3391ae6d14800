// SPDX-License-Identifier: GPL-2.0
/* Matching windows, on stretches made from known rates. */
#include <kunit/test.h>

#include "../match.h"

#define US NSEC_PER_USEC

struct bench {
	struct smt_window window;
	struct smt_work_window work;
	u64 sums[SMT_MATCH_SUMS(SMT_MATCH_QUANTITIES)];
};

/* Each microsecond: 1000 instructions and 300 stalls alone, 600 and 500 shared. */
static struct smt_stretch stretch_of(u64 us, u64 shared_us, u64 starts)
{
	u64 alone_us = us - shared_us;

	return (struct smt_stretch){
		.run_ns = us * US,
		.overlap_ns = shared_us * US,
		.starts = starts,
		.amount = { 1000 * alone_us + 600 * shared_us, 2000 * us,
			    300 * alone_us + 500 * shared_us },
	};
}

/* Alternate between two stretches until one window has been closed. */
static bool fill(struct bench *bench, struct smt_stretch a, struct smt_stretch b)
{
	while (!smt_window_add(&bench->window, &a) && !smt_window_add(&bench->window, &b))
		;
	return smt_window_close(&bench->window, bench->sums);
}

static bool fill_work(struct bench *bench, struct smt_stretch a, struct smt_stretch b)
{
	while (!smt_work_window_add(&bench->work, &a) && !smt_work_window_add(&bench->work, &b))
		;
	return smt_work_window_close(&bench->work, bench->sums);
}

/* The sum for each microsecond of weight, rounded. */
static u64 rate(const struct bench *bench, int sum)
{
	return DIV_ROUND_CLOSEST_ULL(bench->sums[sum] * US, bench->sums[SMT_MATCH_NS]);
}

static void mixed_stretches_give_both_rates(struct kunit *test)
{
	static const u64 amounts[] = { 1000, 600, 2000, 2000, 300, 500 };
	struct bench *bench = test->priv;
	int i;

	KUNIT_ASSERT_TRUE(test, fill(bench, stretch_of(4000, 1200, 0), stretch_of(4000, 2800, 0)));
	KUNIT_EXPECT_EQ(test, rate(bench, SMT_MATCH_SPEED_NS), 600);
	/* 0.6 squared, and the square of a doubt of 0.3 * 0.4 / 2. */
	KUNIT_EXPECT_EQ(test, rate(bench, SMT_MATCH_SPEED_SQ_NS), 364);
	KUNIT_EXPECT_EQ(test, bench->sums[SMT_MATCH_OVERLAP_NS], (13 * 1200 + 12 * 2800) * US);
	for (i = 0; i < ARRAY_SIZE(amounts); i++)
		KUNIT_EXPECT_EQ(test, rate(bench, SMT_MATCH_AMOUNTS + i), amounts[i]);
}

static void steady_sibling_matches_nothing(struct kunit *test)
{
	struct bench *bench = test->priv;

	KUNIT_EXPECT_FALSE(test, fill(bench, stretch_of(4000, 0, 0), stretch_of(4000, 20, 0)));
	KUNIT_EXPECT_FALSE(test, fill(bench, stretch_of(4000, 4000, 0), stretch_of(4000, 3900, 0)));
}

static void close_fractions_match_nothing(struct kunit *test)
{
	KUNIT_EXPECT_FALSE(test, fill(test->priv, stretch_of(4000, 1700, 0),
				      stretch_of(4000, 2300, 0)));
}

static void short_slices_are_not_compared_with_long_ones(struct kunit *test)
{
	struct bench *bench = test->priv;

	KUNIT_EXPECT_FALSE(test, fill(bench, stretch_of(900, 0, 0), stretch_of(400, 400, 0)));
	KUNIT_EXPECT_FALSE(test, fill(bench, stretch_of(400, 0, 1), stretch_of(100, 100, 1)));
	KUNIT_EXPECT_TRUE(test, fill(bench, stretch_of(100, 0, 1), stretch_of(160, 160, 1)));
}

static void single_units_of_work_keep_their_precision(struct kunit *test)
{
	struct smt_stretch alone = { .run_ns = 3000 * US, .amount = { 1 } };
	struct smt_stretch shared = { .run_ns = 4000 * US, .overlap_ns = 4000 * US };
	struct bench *bench = test->priv;

	shared.amount[0] = 1;
	KUNIT_ASSERT_TRUE(test, fill_work(bench, alone, shared));
	KUNIT_EXPECT_EQ(test, rate(bench, SMT_MATCH_SPEED_NS), 750);
}

static void absurd_work_overflows_nothing(struct kunit *test)
{
	struct smt_stretch alone = { .run_ns = 3000 * US, .amount = { 1 } };
	struct smt_stretch shared = { .run_ns = 3000 * US, .overlap_ns = 3000 * US };
	struct bench *bench = test->priv;

	shared.amount[0] = U64_MAX;
	KUNIT_EXPECT_FALSE(test, fill_work(bench, alone, shared));
	shared.amount[0] = BIT_ULL(40) - 1;
	alone.amount[0] = BIT_ULL(20);
	KUNIT_ASSERT_TRUE(test, fill_work(bench, alone, shared));
	KUNIT_EXPECT_EQ(test, rate(bench, SMT_MATCH_SPEED_NS), 2000);
	alone.amount[0] = 0;
	KUNIT_EXPECT_FALSE(test, fill_work(bench, alone, shared));
}

static int make_bench(struct kunit *test)
{
	test->priv = kunit_kzalloc(test, sizeof(struct bench), GFP_KERNEL);
	return test->priv ? 0 : -ENOMEM;
}

static struct kunit_case match_cases[] = {
	KUNIT_CASE(mixed_stretches_give_both_rates),
	KUNIT_CASE(steady_sibling_matches_nothing),
	KUNIT_CASE(close_fractions_match_nothing),
	KUNIT_CASE(short_slices_are_not_compared_with_long_ones),
	KUNIT_CASE(single_units_of_work_keep_their_precision),
	KUNIT_CASE(absurd_work_overflows_nothing),
	{}
};

static struct kunit_suite match_suite = {
	.name = "smt_match",
	.init = make_bench,
	.test_cases = match_cases,
};

kunit_test_suite(match_suite);
