/* Turns PyTorch's names into labels and frames, and guesses which files are the user's own. */
#include "torch.h"

#include "guest/name_fields.h"
#include "host/operators.h"

#include <ctype.h>
#include <stdio.h>

#define LONGEST_NAME 1024
#define MOST_FRAMES 256

enum operator_kind {
	PLAIN,
	ENGINE_SPAN,
	OWN_NODE
};

/*
 * PyTorch drops the folder of sys.path from each file's name, so that a package's file looks like
 * the user's. These are the modules of Python's library that hold Python code.
 */
static const char modules[] =
	" _collections_abc _weakrefset abc argparse ast asyncio base64 bisect calendar codecs"
	" collections concurrent configparser contextlib contextvars copy copyreg csv ctypes"
	" dataclasses datetime decimal dis email encodings enum fnmatch fractions functools"
	" genericpath glob gzip hashlib heapq hmac http importlib inspect io json linecache locale"
	" logging multiprocessing numbers operator os pathlib pickle pkgutil platform posixpath"
	" pprint queue random re reprlib runpy sched selectors shutil signal socket socketserver"
	" sre_compile sre_parse ssl statistics string struct subprocess tarfile tempfile textwrap"
	" threading timeit tokenize traceback types typing unittest urllib uuid warnings weakref"
	" zipfile typing_extensions ";

/* Common packages. These are folders, and so "datasets.py" is the user's. */
static const char packages[] =
	" _pytest absl accelerate aiter albumentations apex bitsandbytes click cupy cv2 datasets"
	" deepspeed diffusers einops fairscale fbgemm_gpu fire flash_attn flashinfer fsspec"
	" huggingface_hub hydra ipykernel IPython jinja2 lightning lightning_fabric matplotlib"
	" megatron msgspec nemo networkx numba numpy omegaconf packaging pandas peft PIL pluggy"
	" psutil pyarrow pydantic pytorch_lightning ray requests safetensors scipy sgl_kernel"
	" sglang sklearn sympy tensorboard timm tokenizers torch torch_geometric torchaudio "
	"torchdata"
	" torchmetrics torchrec torchvision tornado tqdm traitlets transformer_engine transformers"
	" triton trl urllib3 uvloop vllm wandb webdataset xformers yaml zmq ";

static bool is_library(const char *file)
{
	static const char *const folders[] = {"site-packages/", "dist-packages/", "/lib/python3",
					      "torchinductor_", "/.cache/",	  "/bin/"};
	char word[64];

	for (size_t i = 0; i < LENGTH(folders); i++) {
		if (strstr(file, folders[i]))
			return true;
	}
	if (*file == '<')
		return !strstr(file, "python-input-") && strcmp(file, "<stdin>") != 0;

	const size_t length = strcspn(file, "/.");

	snprintf(word, sizeof(word), " %.*s ", (int)MIN(length, 60), file);
	return strstr(modules, word) || (file[length] == '/' && strstr(packages, word));
}

/* `name` is changed. */
static uint32_t locate(const struct gpuprof_import *import, char *name)
{
	struct gpuprof_location location = {sizeof(location), .flags = GPUPROF_LOCATION_GENERATED,
					    .function = name};
	char *close = strstr(name, "): ");
	char *open = close ? memrchr(name, '(', (size_t)(close - name)) : NULL;

	if (open && open > name && isdigit((unsigned char)open[1])) {
		*open = '\0';
		location.file = name;
		location.line = (uint32_t)strtoul(open + 1, NULL, 10);
		location.function = close + strlen("): ");
		location.flags =
			GPUPROF_LOCATION_SCRIPT | (is_library(name) ? 0 : GPUPROF_LOCATION_OWN);
	}
	return import->location(import, &location);
}

static uint32_t frame_of(struct torch *torch, const char *name, size_t length)
{
	/* "<built-in method view of Tensor object at 0x7f3c>" is one frame for every tensor. */
	const char *address = *name == '<' ? memmem(name, length, " at 0x", 6) : NULL;
	bool added = false;

	length = MIN(address ? (size_t)(address - name) : length, LONGEST_NAME);

	struct meaning *meaning = meanings_get(&torch->frames, name, length, &added);

	if (added) {
		char *copy = xprintf("%.*s%s", (int)length, name, address ? ">" : "");

		meaning->location = locate(torch->import, copy);
		free(copy);
	}
	return meaning->location;
}

uint32_t torch_frame(struct torch *torch, const char *name)
{
	return frame_of(torch, name, strlen(name));
}

uint32_t torch_stack(struct torch *torch, const char *frames)
{
	const size_t length = strlen(frames);
	bool added = false;
	struct meaning *meaning = meanings_get(&torch->stacks, frames, length, &added);
	const char *end = frames + length;

	for (size_t depth = 0; added && end > frames && depth < MOST_FRAMES; depth++) {
		const char *semicolon = memrchr(frames, ';', (size_t)(end - frames));
		const char *start = semicolon ? semicolon + 1 : frames;

		if (start < end)
			meaning->stack =
				torch->import->stack(torch->import, meaning->stack,
						     frame_of(torch, start, (size_t)(end - start)));
		end = semicolon ? semicolon : frames;
	}
	return meaning->stack;
}

bool torch_is_annotation(const char *name, bool has_sequence)
{
	static const char *const own[] = {"record_param_comms", "detach", "detach_"};

	if (strchr(name, '#') || after_prefix(name, "FSDP::"))
		return true;
	for (size_t i = 0; i < LENGTH(own); i++) {
		if (strcmp(name, own[i]) == 0)
			return false;
	}
	return !has_sequence && !strstr(name, "::");
}

static uint32_t frame_in(const struct torch *torch, const char *module, const char *name)
{
	return torch->import->location(
		torch->import, &(struct gpuprof_location){sizeof(struct gpuprof_location),
							  .flags = GPUPROF_LOCATION_GENERATED,
							  .function = name, .module = module});
}

void torch_operator(struct torch *torch, struct draft *draft, const char *name, int64_t sequence,
		    bool backward)
{
	struct gpuprof_event *event = &draft->event;
	bool added = false;

	backward |=
		after_prefix(name, "autograd::engine::") || after_prefix(name, "torch::autograd::");
	backward &= !after_prefix(name, "aten::");

	struct meaning *meaning = meanings_get(backward ? &torch->nodes : &torch->operators, name,
					       strlen(name), &added);

	if (added)
		meaning->label =
			torch->import->label(torch->import, GPUPROF_CATEGORY_OPERATOR, name, 0);
	if (added && (backward || strstr(name, "::")))
		meaning->location =
			frame_in(torch, backward ? MODULE_OF_NODES : MODULE_OF_OPERATORS, name);
	event->label = meaning->label;
	event->location = meaning->location;
	event->treatment |= backward	    ? GPUPROF_EVENT_DELEGATED
			    : sequence >= 0 ? GPUPROF_EVENT_ORIGIN
					    : 0;
	if (sequence >= 0) {
		event->link = (uint64_t)sequence + 1;
		draft_number(draft, "seq", (uint64_t)sequence);
	}
}

void torch_annotation(const struct torch *torch, struct draft *draft, const char *name)
{
	const char *hash = strrchr(name, '#');
	const bool numbered = hash && hash > name &&
			      name_piece_is_number((struct name_piece){hash + 1, strlen(hash + 1)});
	const char *stem = numbered ? draft_copy(draft, name, (size_t)(hash - name)) : NULL;

	draft->event.label =
		torch->import->label(torch->import, GPUPROF_CATEGORY_HOST, stem ? stem : name, 0);
	if (stem)
		draft_number(draft, strcmp(stem, TORCH_STEP) == 0 ? "step" : "number",
			     strtoull(hash + 1, NULL, 10));
}

void torch_free(struct torch *torch)
{
	map_free(&torch->operators.map);
	map_free(&torch->nodes.map);
	map_free(&torch->frames.map);
	map_free(&torch->stacks.map);
}
