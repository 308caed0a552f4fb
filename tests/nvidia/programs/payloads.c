/* Uses each call of NVTX's payload extension that begins or ends a range, or makes a mark. */
#include <nvtx3/nvToolsExtPayload.h>

struct details {
	int rank;
	const char *pointer;
	char embedded[8];
	nvtxStringHandle_t registered;
};

#define MESSAGE NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE

static nvtxDomainHandle_t domain;
static struct details details = {3, "pointer", {'e', 'm', 'b', 'e', 'd', 'd', 'e', 'd'}};

static nvtxPayloadData_t payload_with(nvtxPayloadSchemaEntry_t second)
{
	const nvtxPayloadSchemaEntry_t entries[] = {{.type = NVTX_PAYLOAD_ENTRY_TYPE_INT}, second};
	const nvtxPayloadSchemaAttr_t schema = {
		.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NAME |
			     NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE |
			     NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
			     NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES,
		.name = "schema",
		.type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
		.entries = entries,
		.numEntries = 2,
	};

	return (nvtxPayloadData_t){nvtxPayloadSchemaRegister(domain, &schema), sizeof(details),
				   &details};
}

int main(void)
{
	domain = nvtxDomainCreateA("lib");
	details.registered = nvtxDomainRegisterStringA(domain, "registered");

	const nvtxPayloadData_t pointer = payload_with((nvtxPayloadSchemaEntry_t){
		MESSAGE | NVTX_PAYLOAD_ENTRY_FLAG_POINTER, NVTX_PAYLOAD_ENTRY_TYPE_CSTRING,
		.offset = offsetof(struct details, pointer)});
	const nvtxPayloadData_t embedded = payload_with((nvtxPayloadSchemaEntry_t){
		MESSAGE, NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, .arrayOrUnionDetail = 5,
		.offset = offsetof(struct details, embedded)});
	const nvtxPayloadData_t registered = payload_with((nvtxPayloadSchemaEntry_t){
		MESSAGE, NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE,
		.offset = offsetof(struct details, registered)});
	const nvtxPayloadData_t silent =
		payload_with((nvtxPayloadSchemaEntry_t){.type = NVTX_PAYLOAD_ENTRY_TYPE_INT});

	/* As NCCL does. */
	nvtxDomainRangePushEx(domain,
			      &(nvtxEventAttributes_t){.version = NVTX_VERSION,
						       .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
						       .messageType = NVTX_MESSAGE_TYPE_ASCII,
						       .message.ascii = "set-up"});
	nvtxRangePopPayload(domain, &silent, 1);

	nvtxRangePushPayload(domain, &pointer, 1);
	nvtxMarkPayload(domain, &registered, 1);
	nvtxDomainRangePop(domain);
	nvtxRangeEndPayload(domain, nvtxRangeStartPayload(domain, &embedded, 1), &silent, 1);
	nvtxMarkPayload(domain, &silent, 1);
	nvtxMarkPayload(domain, NULL, 0);
	return !nvtxDomainIsEnabled(domain);
}
