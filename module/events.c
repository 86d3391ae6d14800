// SPDX-License-Identifier: GPL-2.0
/*
 * Which events to count on which CPU. The codes are those of the kernel's
 * tools/perf/pmu-events. An x86 PMU accepts any raw code and counts something,
 * so a model that is not listed gets no raw event at all.
 */
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include <linux/processor.h>

#include "events.h"

#define RAW(event_name, event_key, code) \
	{ .name = event_name, .key = SMT_KEY_##event_key, .type = PERF_TYPE_RAW, .config = code }

#define STALLS_TOTAL	RAW("CYCLE_ACTIVITY.STALLS_TOTAL", STALL_CYCLES, 0x40004a3)
#define ONE_THREAD	RAW("CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE", ONE_THREAD_TICKS, 0x23c)
#define REF_XCLK	RAW("CPU_CLK_UNHALTED.REF_XCLK", UNHALTED_TICKS, 0x13c)
#define ST_MODE		RAW("PM_RUN_CYC_ST_MODE", SINGLE_THREAD_CYCLES, 0x1006c)

enum cpu_class {
	UNKNOWN, HASWELL, BROADWELL, ICELAKE, ZEN1, ZEN2, ZEN4, POWER9, POWER10, ARMV8
};

/* The stall event, then up to two of the hardware's own SMT events. */
static const struct smt_event class_events[][3] = {
	[HASWELL] = {
		RAW("CYCLE_ACTIVITY.CYCLES_NO_EXECUTE", STALL_CYCLES, 0x40004a3),
		ONE_THREAD, REF_XCLK,
	},
	[BROADWELL] = { STALLS_TOTAL, ONE_THREAD, REF_XCLK },
	/* From Sapphire Rapids on, the code of REF_XCLK counts at the TSC's rate instead. */
	[ICELAKE] = {
		STALLS_TOTAL, ONE_THREAD,
		RAW("CPU_CLK_UNHALTED.DISTRIBUTED", DISTRIBUTED_CYCLES, 0x2ec),
	},
	[ZEN1] = { RAW("ic_fetch_stall.ic_stall_back_pressure", STALL_PROXY_CYCLES, 0x187) },
	[ZEN2] = { RAW("de_dis_uop_queue_empty_di0", STALL_PROXY_CYCLES, 0xa9) },
	[ZEN4] = {
		RAW("ex_no_retire.all", STALL_CYCLES, 0x1bd6),
		RAW("de_no_dispatch_per_slot.smt_contention", CONTENTION_SLOTS, 0x1000060a0),
		RAW("ex_no_retire.thread_not_selected", NOT_SELECTED_CYCLES, 0x10d6),
	},
	/* Both of these need PMC1: the second counts only if stall_event frees it. */
	[POWER9] = { RAW("PM_CMPLU_STALL", STALL_CYCLES, 0x1e054), ST_MODE },
	[POWER10] = { RAW("PM_EXEC_STALL", STALL_PROXY_CYCLES, 0x30008), ST_MODE },
	[ARMV8] = { RAW("STALL", STALL_CYCLES, 0x3c) },
};

#define INTEL(model, class)		{ SMT_VENDOR_INTEL, 6, model, model, class }
#define AMD(family, first, last, class)	{ SMT_VENDOR_AMD, family, first, last, class }

static const struct model_range {
	u8 vendor;
	u8 family;
	u8 first;
	u8 last;
	u8 class;
} models[] = {
	INTEL(0x3c, HASWELL), INTEL(0x3f, HASWELL), INTEL(0x45, HASWELL), INTEL(0x46, HASWELL),

	INTEL(0x3d, BROADWELL), INTEL(0x47, BROADWELL), INTEL(0x4f, BROADWELL),
	INTEL(0x56, BROADWELL),
	/* Skylake and its successors, up to Cascade Lake and Comet Lake */
	INTEL(0x4e, BROADWELL), INTEL(0x5e, BROADWELL), INTEL(0x8e, BROADWELL),
	INTEL(0x9e, BROADWELL), INTEL(0xa5, BROADWELL), INTEL(0xa6, BROADWELL),
	INTEL(0x55, BROADWELL),

	/* Ice, Tiger and Rocket Lake */
	INTEL(0x6a, ICELAKE), INTEL(0x6c, ICELAKE), INTEL(0x7d, ICELAKE), INTEL(0x7e, ICELAKE),
	INTEL(0x8c, ICELAKE), INTEL(0x8d, ICELAKE), INTEL(0xa7, ICELAKE),
	/* Sapphire, Emerald and Granite Rapids */
	INTEL(0x8f, ICELAKE), INTEL(0xcf, ICELAKE), INTEL(0xad, ICELAKE), INTEL(0xae, ICELAKE),
	/* Alder, Raptor and Meteor Lake. Their efficiency cores refuse raw events. */
	INTEL(0x97, ICELAKE), INTEL(0x9a, ICELAKE), INTEL(0xb7, ICELAKE), INTEL(0xba, ICELAKE),
	INTEL(0xbf, ICELAKE), INTEL(0xaa, ICELAKE), INTEL(0xac, ICELAKE),

	AMD(0x17, 0x00, 0x2f, ZEN1), AMD(0x17, 0x50, 0x5f, ZEN1),
	AMD(0x17, 0x30, 0x4f, ZEN2), AMD(0x17, 0x60, 0x7f, ZEN2), AMD(0x17, 0x90, 0x91, ZEN2),
	AMD(0x17, 0xa0, 0xaf, ZEN2),
	/* Zen 3 */
	AMD(0x19, 0x00, 0x0f, ZEN2), AMD(0x19, 0x20, 0x5f, ZEN2),
	AMD(0x19, 0x10, 0x1f, ZEN4), AMD(0x19, 0x60, 0xaf, ZEN4),
	/* Zen 5 */
	AMD(0x1a, 0x00, 0x2f, ZEN4), AMD(0x1a, 0x40, 0x4f, ZEN4), AMD(0x1a, 0x60, 0x7f, ZEN4),
	AMD(0x1a, 0xd0, 0xd7, ZEN4),

	{ SMT_VENDOR_POWER, 0, 0x4e, 0x4e, POWER9 },
	{ SMT_VENDOR_POWER, 0, 0x80, 0x80, POWER10 },
	{ SMT_VENDOR_POWER, 0, 0x82, 0x82, POWER10 },

	{ SMT_VENDOR_ARM, 0, 0, 0, ARMV8 },
};

static enum cpu_class class_of(struct smt_cpu_model cpu)
{
	const struct model_range *range;

	for (range = models; range < models + ARRAY_SIZE(models); range++)
		if (range->vendor == cpu.vendor && range->family == cpu.family &&
		    range->first <= cpu.model && cpu.model <= range->last)
			return range->class;
	return UNKNOWN;
}

void smt_events_for(struct smt_cpu_model cpu, struct smt_event events[SMT_NR_COUNTERS])
{
	static const struct smt_event common[SMT_NR_COUNTERS] = {
		[SMT_CYCLES] = { "cycles", SMT_KEY_CYCLES,
				 PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
		[SMT_INSTRUCTIONS] = { "instructions", SMT_KEY_INSTRUCTIONS,
				       PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
		[SMT_APERF] = { "APERF", SMT_KEY_APERF, SMT_TYPE_MSR, SMT_MSR_APERF },
		[SMT_MPERF] = { "MPERF", SMT_KEY_MPERF, SMT_TYPE_MSR, SMT_MSR_MPERF },
	};
	const struct smt_event *own = class_events[class_of(cpu)];

	memcpy(events, common, sizeof(common));
	events[SMT_STALLS] = own[0];
	events[SMT_EVENT_A] = own[1];
	events[SMT_EVENT_B] = own[2];
}

struct smt_cpu_model smt_cpu_model(void)
{
	struct smt_cpu_model cpu = {};

#if defined(CONFIG_X86)
	if (boot_cpu_data.x86_vendor == X86_VENDOR_INTEL)
		cpu.vendor = SMT_VENDOR_INTEL;
	if (boot_cpu_data.x86_vendor == X86_VENDOR_AMD)
		cpu.vendor = SMT_VENDOR_AMD;
	cpu.family = boot_cpu_data.x86;
	cpu.model = boot_cpu_data.x86_model;
#elif defined(CONFIG_PPC64)
	cpu.vendor = SMT_VENDOR_POWER;
	cpu.model = PVR_VER(mfspr(SPRN_PVR));
#elif defined(CONFIG_ARM64)
	cpu.vendor = SMT_VENDOR_ARM;
#endif
	return cpu;
}
