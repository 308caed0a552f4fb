/*
 * OpenCL C 1.2 or later: the writers behind gpuprof's printf. Rewritten programs start with this
 * file. Code that cannot be rewritten may include it and take the buffer as its last argument:
 *
 *     kernel void scale(global float *x, gpuprof_printf_buffer out)
 *     {
 *         gpuprof_printf_cursor at = gpuprof_printf_begin(out, 1, 4 + 8);
 *
 *         if (at)
 *             gpuprof_put_real(gpuprof_put_uint(at, 7), x[0]);
 *     }
 *
 * A format table gives the meaning of id 1:    1 4,8 "%d %f\n"
 *
 * Every name has the prefix, since a program's -D options apply here too.
 */
#ifndef GPUPROF_PRINTF_DEVICE_H
#define GPUPROF_PRINTF_DEVICE_H

typedef __global uint *gpuprof_printf_buffer;
typedef __global uint *gpuprof_printf_cursor;

/* The words of the buffer's header. */
#define GPUPROF_PRINTF_NEXT 0
#define GPUPROF_PRINTF_CAPACITY 2
#define GPUPROF_PRINTF_UNUSED 3
#define GPUPROF_PRINTF_LOST 4
#define GPUPROF_PRINTF_WANTED 6

/* Each of these writes one argument, and returns the place of the next. */

/* 4 bytes, also for char and short, signed or not. */
static inline gpuprof_printf_cursor gpuprof_put_uint(gpuprof_printf_cursor gpuprof_at,
						     uint gpuprof_value)
{
	*gpuprof_at = gpuprof_value;
	return gpuprof_at + 1;
}

/* 8 bytes, also for a pointer or a string's offset. */
static inline gpuprof_printf_cursor gpuprof_put_ulong(gpuprof_printf_cursor gpuprof_at,
						      ulong gpuprof_value)
{
	vstore2(as_uint2(gpuprof_value), 0, gpuprof_at);
	return gpuprof_at + 2;
}

#if defined(cl_khr_fp64) || defined(__opencl_c_fp64)
typedef double gpuprof_real;

static inline ulong gpuprof_real_bits(double gpuprof_value)
{
	return as_ulong(gpuprof_value);
}
#else
typedef float gpuprof_real;

static inline ulong gpuprof_real_bits(float gpuprof_value)
{
	const uint gpuprof_rest = as_uint(gpuprof_value) & 0x7fffffff;
	const uint gpuprof_shift = gpuprof_rest >> 23 ? 0 : clz(gpuprof_rest) - 8;
	const ulong gpuprof_bias = gpuprof_rest >> 23 == 0xff ? 0x700 : 0x380 - gpuprof_shift;

	return (ulong)(as_uint(gpuprof_value) >> 31) << 63 |
	       (gpuprof_rest ? ((ulong)gpuprof_rest << (29 + gpuprof_shift)) + (gpuprof_bias << 52)
			     : 0);
}
#endif

/* 8 bytes: a double, also on a device that has none. */
static inline gpuprof_printf_cursor gpuprof_put_real(gpuprof_printf_cursor gpuprof_at,
						     gpuprof_real gpuprof_value)
{
	return gpuprof_put_ulong(gpuprof_at, gpuprof_real_bits(gpuprof_value));
}

/*
 * gpuprof_put_uchar2 to gpuprof_put_ulong16: the vector's size, rounded up to 4 bytes. They take
 * signed and floating vectors by their bits, as in gpuprof_put_uint4(at, as_uint4(x)).
 */
#define GPUPROF_PUT(type, result) \
	static inline gpuprof_printf_cursor gpuprof_put_##type(gpuprof_printf_cursor gpuprof_at, \
							       type gpuprof_value) \
	{ \
		return result; \
	}
#define GPUPROF_STORE(lanes, element) \
	(vstore##lanes(gpuprof_value, 0, (__global element *)gpuprof_at), \
	 gpuprof_at + (sizeof(gpuprof_value) + 3) / 4)
#define GPUPROF_HALVES(type) \
	gpuprof_put_##type(gpuprof_put_##type(gpuprof_at, gpuprof_value.lo), gpuprof_value.hi)
#define GPUPROF_PUT_ALL(element) \
	GPUPROF_PUT(element##2, GPUPROF_STORE(2, element)) \
	GPUPROF_PUT(element##3, GPUPROF_STORE(3, element)) \
	GPUPROF_PUT(element##4, GPUPROF_STORE(4, element)) \
	GPUPROF_PUT(element##8, GPUPROF_STORE(8, element)) \
	GPUPROF_PUT(element##16, GPUPROF_STORE(16, element))

GPUPROF_PUT_ALL(uchar)
GPUPROF_PUT_ALL(ushort)
GPUPROF_PUT_ALL(uint)
GPUPROF_PUT(ulong2, GPUPROF_HALVES(ulong))
GPUPROF_PUT(ulong3, GPUPROF_HALVES(ulong2))
GPUPROF_PUT(ulong4, GPUPROF_HALVES(ulong2))
GPUPROF_PUT(ulong8, GPUPROF_HALVES(ulong4))
GPUPROF_PUT(ulong16, GPUPROF_HALVES(ulong8))

static inline uint gpuprof_string_size(__constant char *gpuprof_text)
{
	uint gpuprof_length = 0;

	if (!gpuprof_text)
		return 8;
	while (gpuprof_text[gpuprof_length])
		gpuprof_length++;
	return (gpuprof_length + 4) & ~3U;
}

/* gpuprof_string_size bytes. The format table gives its size as `i`. Null is "(null)". */
static inline gpuprof_printf_cursor gpuprof_put_string(gpuprof_printf_cursor gpuprof_at,
						       __constant char *gpuprof_text)
{
	uint gpuprof_length = 0;

	if (!gpuprof_text)
		return gpuprof_put_uchar8(gpuprof_at, (uchar8)('(', 'n', 'u', 'l', 'l', ')', 0, 0));
	do
		((__global char *)gpuprof_at)[gpuprof_length] = gpuprof_text[gpuprof_length];
	while (gpuprof_text[gpuprof_length++]);
	return gpuprof_at + (gpuprof_length + 3) / 4;
}

/* Is there a buffer, and does its filter let this work-item through? */
static inline int gpuprof_printf_wanted(gpuprof_printf_buffer gpuprof_buffer)
{
#ifdef GPUPROF_PRINTF_UNFILTERED
	return gpuprof_buffer != 0;
#else
	if (!gpuprof_buffer)
		return 0;

	const __global ulong *gpuprof_limits =
		(const __global ulong *)(gpuprof_buffer + GPUPROF_PRINTF_WANTED);

	return (get_global_id(0) >= gpuprof_limits[0]) & (get_global_id(0) <= gpuprof_limits[1]) &
	       (get_global_id(1) >= gpuprof_limits[2]) & (get_global_id(1) <= gpuprof_limits[3]) &
	       (get_global_id(2) >= gpuprof_limits[4]) & (get_global_id(2) <= gpuprof_limits[5]);
#endif
}

/* gpuprof_printf_begin, for a record that is wanted. It has few branches, as each site inlines it.
 */
static inline gpuprof_printf_cursor gpuprof_printf_reserve(gpuprof_printf_buffer gpuprof_buffer,
							   uint gpuprof_id, uint gpuprof_size)
{
	volatile __global uint *gpuprof_words = gpuprof_buffer;
	const uint gpuprof_capacity = gpuprof_buffer[GPUPROF_PRINTF_CAPACITY];
	uint gpuprof_offset = gpuprof_capacity;

	/* Nothing is added once it is full, so that the offset cannot wrap. */
	if (gpuprof_words[GPUPROF_PRINTF_NEXT] < gpuprof_capacity)
		gpuprof_offset = atomic_add(gpuprof_words + GPUPROF_PRINTF_NEXT, 32 + gpuprof_size);
	if (gpuprof_offset + 32 + gpuprof_size > gpuprof_capacity) {
		/* The first to be refused marks the end with id 0. */
		gpuprof_buffer[gpuprof_offset < gpuprof_capacity ? gpuprof_offset / 4
								 : GPUPROF_PRINTF_UNUSED] = 0;
		atomic_add(gpuprof_words + GPUPROF_PRINTF_LOST + 1,
			   atomic_inc(gpuprof_words + GPUPROF_PRINTF_LOST) == 0xffffffff);
		return 0;
	}

	const size_t gpuprof_row = get_group_id(2) * get_num_groups(1) + get_group_id(1);

	vstore8((uint8)(gpuprof_id, (uint)(gpuprof_row * get_num_groups(0) + get_group_id(0)),
			as_uint2((ulong)get_global_id(0)), as_uint2((ulong)get_global_id(1)),
			as_uint2((ulong)get_global_id(2))),
		0, gpuprof_buffer + gpuprof_offset / 4);
	return gpuprof_buffer + gpuprof_offset / 4 + 8;
}

/*
 * Starts a record whose arguments take `gpuprof_size` bytes, a multiple of 4, and returns the place
 * of the first. Returns a null pointer if the record is not wanted, or the buffer is full.
 */
static inline gpuprof_printf_cursor gpuprof_printf_begin(gpuprof_printf_buffer gpuprof_buffer,
							 uint gpuprof_id, uint gpuprof_size)
{
	if (!gpuprof_printf_wanted(gpuprof_buffer))
		return 0;
	return gpuprof_printf_reserve(gpuprof_buffer, gpuprof_id, gpuprof_size);
}

#endif
