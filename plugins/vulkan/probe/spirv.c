/* Searches the declarations of a SPIR-V module, which come before its first function. */
#include "spirv.h"

#include "guest/hash.h"
#include "guest/macros.h"

#define MAGIC 0x07230203
#define HEADER_WORDS 5

enum opcode {
	OP_SOURCE = 3,
	OP_STRING = 7,
	OP_ENTRY_POINT = 15,
	OP_EXECUTION_MODE = 16,
	OP_CONSTANT = 43,
	OP_CONSTANT_COMPOSITE = 44,
	OP_SPEC_CONSTANT = 50,
	OP_SPEC_CONSTANT_COMPOSITE = 51,
	OP_FUNCTION = 54,
	OP_DECORATE = 71,
	OP_EXECUTION_MODE_ID = 331,
};

#define MODE_LOCAL_SIZE 17
#define MODE_LOCAL_SIZE_ID 38
#define DECORATION_SPEC_ID 1
#define DECORATION_BUILT_IN 11
#define BUILT_IN_WORKGROUP_SIZE 25

/* An instruction of at least `words`. Its first operands equal those here that are not 0. */
struct pattern {
	enum opcode opcode;
	uint32_t words;
	uint32_t operands[3];
};

struct module {
	const uint32_t *first, *end;
};

static uint32_t words_of(const uint32_t *instruction)
{
	return *instruction >> 16;
}

static const uint32_t *find(struct module module, struct pattern pattern)
{
	for (const uint32_t *at = module.first; at < module.end; at += words_of(at)) {
		const uint32_t opcode = *at & 0xffff;
		bool matches = opcode == pattern.opcode && words_of(at) >= pattern.words;

		if (!words_of(at) || words_of(at) > module.end - at || opcode == OP_FUNCTION)
			break;
		for (size_t i = 0; matches && i < LENGTH(pattern.operands); i++)
			matches = !pattern.operands[i] || pattern.operands[i] == at[i + 1];
		if (matches)
			return at;
	}
	return NULL;
}

static void read_file_name(struct module module, struct shader *shader)
{
	const uint32_t *source = find(module, (struct pattern){OP_SOURCE, 4});
	const uint32_t *string =
		source ? find(module, (struct pattern){OP_STRING, 3, {source[3]}}) : NULL;

	if (!string)
		return;

	const char *name = (const char *)(string + 2);
	const char *end = name + strnlen(name, (words_of(string) - 2) * sizeof(*string));

	for (const char *at = name; at < end; at++) {
		if (*at == '/' || *at == '\\')
			name = at + 1;
	}
	memcpy(shader->file, name, MIN((size_t)(end - name), sizeof(shader->file) - 1));
}

static const uint32_t *find_constant(struct module module, enum opcode fixed,
				     enum opcode specialised, uint32_t words, uint32_t id)
{
	const uint32_t *found = find(module, (struct pattern){fixed, words, {0, id}});

	return found ? found : find(module, (struct pattern){specialised, words, {0, id}});
}

/* The built-in constant overrides both execution modes. All three have the sizes from word 3. */
static void read_block(struct module module, struct shader *shader)
{
	const uint32_t *built_in = find(
		module, (struct pattern){
				OP_DECORATE, 4, {0, DECORATION_BUILT_IN, BUILT_IN_WORKGROUP_SIZE}});
	const uint32_t *ids =
		built_in ? find_constant(module, OP_CONSTANT_COMPOSITE, OP_SPEC_CONSTANT_COMPOSITE,
					 6, built_in[1])
			 : find(module,
				(struct pattern){OP_EXECUTION_MODE_ID, 6, {0, MODE_LOCAL_SIZE_ID}});
	const uint32_t *sizes =
		find(module, (struct pattern){OP_EXECUTION_MODE, 6, {0, MODE_LOCAL_SIZE}});

	if (!ids && sizes)
		memcpy(shader->block, sizes + 3, sizeof(shader->block));
	for (size_t i = 0; ids && i < LENGTH(shader->block); i++) {
		const uint32_t id = ids[3 + i];
		const uint32_t *value = find_constant(module, OP_CONSTANT, OP_SPEC_CONSTANT, 4, id);
		const uint32_t *decoration =
			find(module, (struct pattern){OP_DECORATE, 4, {id, DECORATION_SPEC_ID}});

		shader->block[i] = value ? value[3] : 0;
		shader->block_ids[i] = decoration ? decoration[3] : NOT_SPECIALISED;
	}
}

struct shader shader_read(const uint32_t *code, size_t bytes)
{
	struct shader shader = {hash_stable(HASH_STABLE_START, code, bytes),
				.block_ids = {NOT_SPECIALISED, NOT_SPECIALISED, NOT_SPECIALISED}};

	if (bytes < HEADER_WORDS * sizeof(*code) || code[0] != MAGIC)
		return shader;

	const struct module module = {code + HEADER_WORDS, code + bytes / sizeof(*code)};
	const struct pattern entry_point = {OP_ENTRY_POINT, 4};
	const uint32_t *entry = find(module, entry_point);

	read_file_name(module, &shader);
	if (entry && !find((struct module){entry + words_of(entry), module.end}, entry_point))
		read_block(module, &shader);
	return shader;
}

void shader_block(const struct shader *shader, const VkSpecializationInfo *constants,
		  uint32_t block[3])
{
	memcpy(block, shader->block, sizeof(shader->block));
	for (uint32_t c = 0; constants && c < constants->mapEntryCount; c++) {
		const VkSpecializationMapEntry *entry = &constants->pMapEntries[c];

		for (size_t i = 0; i < LENGTH(shader->block); i++) {
			if (entry->constantID == shader->block_ids[i] &&
			    entry->size == sizeof(*block))
				memcpy(&block[i], (const char *)constants->pData + entry->offset,
				       sizeof(*block));
		}
	}
}
