/*
 * The grammar of printf, one feature to a line. formats.txt is what Oclgrind prints for it.
 * A device without half or double passes the same bits in an integer vector. Oclgrind cannot
 * print a half, so it gets -DHALVES_AS_FLOATS, and prints the same values as floats.
 */
#if defined(HALVES_AS_FLOATS)
#define H "hl"
#define HALVES(lanes, ...) \
	(*(ushort##lanes *)&bits = (ushort##lanes)(__VA_ARGS__), vload_half##lanes(0, (half *)&bits))
#elif defined(cl_khr_fp16)
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define H "h"
#define HALVES(lanes, ...) as_half##lanes((ushort##lanes)(__VA_ARGS__))
#else
#define H "h"
#define HALVES(lanes, ...) (ushort##lanes)(__VA_ARGS__)
#endif
#ifdef cl_khr_fp64
#define DOUBLES(lanes, ...) as_double##lanes((ulong##lanes)(__VA_ARGS__))
#else
#define DOUBLES(lanes, ...) (ulong##lanes)(__VA_ARGS__)
#endif

#define PI 0x400921fb54442d18
#define TENTH 0xbfb999999999999a
#define GOOGOL 0x54b249ad2594c37d
#define EIGHT 1, -2, 3, -4, 5, -6, 7, -128
#define SIXTEEN EIGHT, 9, 10, 11, 12, 13, 14, 15, 127

/* Several kernels, since llvmpipe takes long over a large one. */
kernel void integers(void)
{
	printf("text alone, 100%% of it\n");
	printf("escapes \"\\\t\101\x42 caf\303\251\n");
	printf("int %d %i %u %o %x %X\n", -42, INT_MIN, UINT_MAX, 8, 0xbeef, 0xbeef);
	printf("flags [%-5d] [%+d] [% d] [%05d] [%#o] [%#x] [%#X]\n", 1, 2, 3, -4, 8, 255, 255);
	printf("flags together [%-+6d] [%+06d] [%#010x] [%- 4d]\n", 1, 2, 255, 3);
	printf("width [%1d] [%12d] [%12u] [%4x]\n", -100, -100, 100, 10);
	printf("precision [%.5d] [%8.5d] [%-8.3x] [%.0d] [%08.3d]\n", -42, 42, 10, 0, 7);
	printf("char %hhd %hhu %hhx\n", (char)-1, (uchar)200, (uchar)171);
	printf("short %hd %hu %ho\n", (short)-32768, (ushort)65535, (ushort)511);
	printf("long %ld %li %lu %lx %lo\n", LONG_MIN, 1L << 40, ULONG_MAX, 0xfedcba9876543210,
	       1UL << 63);
}

kernel void reals(void)
{
	printf("float %f %F %e %E %g %G\n", 1.5f, -0.25f, 12345.678f, 1e-10f, 1e10f, 1e-10f);
	printf("hex float %a %A %.2a\n", 1.0f, -0.1f, 3.14159f);
	printf("float flags [%+f] [% .1f] [%010.2f] [%-9.3e] [%#.0f] [%#g]\n", 1.0f, 2.0f, -3.5f,
	       4.0f, 5.0f, 6.0f);
	printf("rounding %.0f %.0f %.1f %.2f %.10f %8.3f\n", 0.5f, 1.5f, 0.25f, 9.999f, 0.1f, -2.0f);
	printf("float limits %f %g %f %.3e\n", FLT_MAX, FLT_MIN, -0.0f, FLT_EPSILON);
	printf("not finite %f %F %e %g %5.1f\n", INFINITY, -INFINITY, INFINITY,
	       as_float(0x7fc00000), INFINITY);
}

kernel void others(void)
{
	printf("characters %c%c [%3c] [%-3c]\n", 'o', 'k', 'r', 'l');
	printf("strings %s [%8s] [%-8s] [%5.2s] [%s] %s\n", "one", "two", "three", "abc", "",
	       "100% %d");
	printf("copied strings [%s] [%9s] [%.3s] %d\n", __func__, __func__, __func__, 5);
	printf("pointer %p\n", (global int *)0x1234);
	/* With surplus arguments, Mesa 22 takes a stray byte and a leading s for a conversion. */
	printf("extra %d\n", 1, 2, 3.0f);
	printf("mixed %d %v2hhd %d %f %v3hd %ld %c\n", 1, (char2)(2, 3), 4, 5.0f, (short3)(6, 7, 8),
	       9L, 'x');
}

kernel void chars(void)
{
	printf("char2 %v2hhd %v2hhu\n", (char2)(-1, 2), (uchar2)(255, 2));
	printf("char3 %v3hhd %v3hhx\n", (char3)(-1, 2, -3), (uchar3)(255, 2, 16));
	printf("char4 %v4hhi %#v4hhx\n", (char4)(-1, 2, -3, 4), (uchar4)(250, 251, 252, 253));
	printf("char8 %v8hhd\n", (char8)(EIGHT));
	printf("char16 %v16hhd\n", (char16)(SIXTEEN));
}

kernel void shorts(void)
{
	printf("short2 %v2hd %v2hu\n", (short2)(-1, 300), (ushort2)(65535, 2));
	printf("short3 %v3hd %v3hX\n", (short3)(-1, 2, -300), (ushort3)(65535, 2, 171));
	printf("short4 %+v4hd\n", (short4)(-1, 2, -3, 32767));
	printf("short8 %v8hd\n", (short8)(EIGHT));
	printf("short16 %v16hd\n", (short16)(SIXTEEN));
}

kernel void ints(void)
{
	printf("int2 %v2hld %v2hlu\n", (int2)(INT_MIN, 2), (uint2)(UINT_MAX, 2));
	printf("int3 %v3hld %v3hlo\n", (int3)(-1, 2, -3), (uint3)(8, 9, 64));
	printf("int4 %d [%v4hld] [%-4v4hld] end\n", 7, (int4)(1, 2, 3, 4), (int4)(1, -2, 3, 4));
	printf("int8 %04v8hld\n", (int8)(EIGHT));
	printf("int16 %v16hld\n", (int16)(SIXTEEN));
}

kernel void longs(void)
{
	printf("long2 %v2ld %v2lu\n", (long2)(1L << 40, -1), (ulong2)(ULONG_MAX, 2));
	printf("long3 %v3ld %d\n", (long3)(LONG_MIN, 2, -3), 4);
	printf("long4 %.3v4lx\n", (ulong4)(1, 1UL << 63, 3, 255));
	printf("long8 %v8ld\n", (long8)(EIGHT));
	printf("long16 %v16ld\n", (long16)(SIXTEEN));
}

kernel void halves(void)
{
	ushort16 bits;

	printf("half2 %v2" H "f\n", HALVES(2, 0x3c00, 0xc100));
	printf("half3 %v3" H "g %d\n", HALVES(3, 0x7bff, 0x0400, 0x3555), 1);
	printf("half4 %.2v4" H "e\n", HALVES(4, 0x0001, 0x8000, 0x7c00, 0x4248));
	printf("half8 %.1v8" H "f\n", HALVES(8, (ushort4)(0x4000), (ushort4)(0xb800)));
	printf("half16 %v16" H "g\n", HALVES(16, (ushort8)(0x4200), (ushort8)(0x3400)));
}

kernel void floats(void)
{
	printf("float2 %v2hlf\n", (float2)(1.5f, -2.25f));
	printf("float3 %v3hle %d\n", (float3)(1e-20f, 2, 3e20f), 4);
	printf("float4 %6.2v4hlf %v4hla\n", (float4)(1, 2.5f, -3, 400), (float4)(1, 0.5f, 3, 0));
	printf("float8 %v8hlg\n", (float8)(EIGHT));
	printf("float16 %.0v16hlf\n", (float16)(SIXTEEN));
}

kernel void doubles(void)
{
	printf("double2 %.15v2lf\n", DOUBLES(2, PI, TENTH));
	printf("double3 %.17v3lg %d\n", DOUBLES(3, PI, TENTH, GOOGOL), 4);
	printf("double4 %v4la\n", DOUBLES(4, PI, TENTH, GOOGOL, 1));
	printf("double8 %.1v8lE\n", DOUBLES(8, (ulong4)(PI), (ulong4)(GOOGOL)));
	printf("double16 %.1v16lf\n", DOUBLES(16, (ulong8)(PI), (ulong8)(TENTH)));
#ifdef cl_khr_fp64
	printf("scalar double %.17g %lf %e\n", as_double(PI), as_double(TENTH), as_double(GOOGOL));
#endif
}
