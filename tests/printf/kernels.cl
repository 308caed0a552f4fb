kernel void grid(void)
{
	printf("at %d %d\n", (int)get_global_id(0), (int)get_global_id(1));
}

/* Few print, so that no runtime's own buffer overflows if this is ever left to it. */
kernel void sparse(void)
{
	if (get_global_id(0) % 111 == 0 && get_global_id(1) < 10)
		printf("at %d %d\n", (int)get_global_id(0), (int)get_global_id(1));
}

kernel void pieces(void)
{
	printf("%d:", (int)get_global_id(0));
	for (int i = 0; i < 20; i++)
		printf(" %d", i);
	printf("%c\n", '.');
}

kernel void odd(void)
{
	printf("=1+1 \033[31m %%n %s \xff [%c]\nsecond line\n", "%s", 0);
}
