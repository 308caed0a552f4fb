/* What the rewriter follows. Build it with -I for this folder, -DLEVEL=2 and -DSAY=printf. */
#include "constructs.h"
#include "constructs.h"

#define TEXT(x) #x
#define JOIN(a, b) a##b
#define KERNEL(name) __kernel void name
#define FORMAT "format from a macro %d\n"
#define OLD_STYLE(arguments) printf arguments
#define CHECK(condition) \
	do { \
		if (!(condition)) \
			printf("failed: %s\n", TEXT(condition)); \
	} while (0)
#define DEFINE_SHOW(type, format) \
	void JOIN(show_, type)(type x) { printf(#type " " format "\n", x); }
#define TWICE(x) (later(x), later(x))

#if LEVEL > 1 && __OPENCL_VERSION__ >= 120
#define DEBUG(format, ...) printf("[%d] " format "\n", __LINE__, ##__VA_ARGS__)
#else
#define DEBUG(...)
#endif

#if 0
It's not code, and printf("%n") is not looked at. {
#include "nowhere.h"
#endif

DEFINE_SHOW(int, "%d")
DEFINE_SHOW(float, "%.1f")

int later(int);

static int silent(int x) { return x + sizeof("printf(\"%d\", x)"); }

void no_arguments(void) { printf("no arguments\n"); }

#ifdef NOT_DEFINED
void two_heads(long x) {
#else
void two_heads(int x) {
#endif
	printf("two heads %d\n",
#if LEVEL == 2
	       x
#else
	       -x
#endif
	);
}

kernel void called(void) { printf("a kernel, called or launched\n"); }

__attribute__((reqd_work_group_size(1, 1, 1))) KERNEL(constructs)(void)
{
	int count = 0;

	/* printf("in a comment\n"); */ // printf("in another\n"); \
	printf("still in that comment\n");
	printf("joined " /* between */ "literals"
	       " // and /* no comment\n");
	pri\
ntf("a contin\
ued line\n");
	printf("line %d\n", __LINE__);
	DEBUG("wrapped %d", 1);
	DEBUG("wrapped alone");
	OLD_STYLE(("old style %c\n", ','));
	SAY("renamed by an option\n");
	printf(FORMAT, silent(0));
	CHECK(count == 1 && "a\n"[0]);
	printf("once %d\n", count++, count += 10);
	printf("count %d, result %d\n", count, printf("inner\n"));
	printf("braces %v2hld, size_t %d\n", (int2){1, 2}, get_global_size(0));
	show_int(TWICE(3));
	show_float(2);
	no_arguments();
	two_heads(4);
	from_header(5);
	called();
#line 500 "generated.cl"
	printf("renumbered %d\n", __LINE__);
}

int later(int x)
{
	int deepest(int);

	return deepest(x) + 1;
}

int deepest(int x)
{
	printf("deepest %d\n", x);
	return x;
}
