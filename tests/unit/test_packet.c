// SPDX-License-Identifier: BSD-3-Clause
/* Calls come out of packets as they went in, whether or not they were abridged. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/array.h"
#include "format/packet.h"

static struct kt_gpu_call_record calls[1000];
static size_t received, received_bytes;

static void receive(struct kt_packet_builder *builder)
{
	const struct kt_gpu_packet *packet = kt_packet_at(builder->words, sizeof(builder->words));
	struct kt_gpu_call_record call = { 0 };
	size_t before = received;

	assert_non_null(packet);
	kt_for_each_record(head, packet) {
		if (head->type == KT_GPU_CALL)
			memcpy(&call, head, sizeof(call));
		else
			kt_advance_call(&call, (const void *)head);
		assert_true(received < ARRAY_SIZE(calls));
		assert_memory_equal(&call, &calls[received], sizeof(call));
		received++;
	}
	assert_int_equal(packet->markers, received - before);
	received_bytes += packet->bytes;
}

static void make_calls_alike(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		calls[i] = (struct kt_gpu_call_record){
			.head = KT_GPU_HEAD(KT_GPU_CALL, calls[i]),
			.id = 1 + i,
			.enter_ns = (1ULL << 40) + 1000 * i,
			.return_ns = (1ULL << 40) + 1001 * i,
		};
}

static size_t bytes_for_each_call(void)
{
	struct kt_packet_builder builder = { .send = receive };

	received = received_bytes = 0;
	kt_packet_add_calls(&builder, calls, ARRAY_SIZE(calls));
	kt_packet_flush(&builder);
	assert_int_equal(received, ARRAY_SIZE(calls));
	return received_bytes / received;
}

static void calls_in_a_row_are_abridged(void **state)
{
	make_calls_alike();
	assert_in_range(bytes_for_each_call(), 16, 17);
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		calls[i].head.name = calls[i].detail.grid[0] = i;
	assert_in_range(bytes_for_each_call(), 40, 42);
}

static void a_difference_in_any_bit_is_kept(void **state)
{
	for (size_t bit = 8 * offsetof(struct kt_gpu_head, kind); bit < 8 * sizeof(*calls); bit++) {
		make_calls_alike();
		for (size_t i = 0; i < ARRAY_SIZE(calls); i += 2 + bit % 29)
			((uint8_t *)&calls[i])[bit / 8] ^= 1U << bit % 8;
		bytes_for_each_call();
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(calls_in_a_row_are_abridged),
		cmocka_unit_test(a_difference_in_any_bit_is_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
