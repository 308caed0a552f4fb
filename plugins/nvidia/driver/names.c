/* The names of the driver's requests, classes and controls. */
#include "rm.h"

struct name {
	uint32_t number;
	const char *text;
};

static const struct name requests[] = {
	{0x27, "alloc"},
	{0x29, "free"},
	{0x2a, "control"},
	{0x2b, "alloc"},
	{0x34, "duplicate"},
	{0x4a, "heap"},
	{0x4e, "map"},
	{0x4f, "unmap"},
	{0x52, "get event"},
	{0x57, "map for DMA"},
	{0x58, "unmap from DMA"},
	{0x5e, "update mapping"},
	{0xc8, "card info"},
	{0xc9, "register fd"},
	{0xce, "alloc OS event"},
	{0xcf, "free OS event"},
	{0xd2, "check version"},
	{0xd4, "attach cards"},
	{0xd6, "system parameters"},
	{0xd7, "NUMA info"},
	{0xda, "wait for open"},
};

static const struct name classes[] = {
	{0x00, "client"},
	{0x05, "event"},
	{0x3e, "system memory"},
	{0x40, "video memory"},
	{0x41, "client"},
	{0x70, "virtual memory"},
	{0x71, "user memory"},
	{0x79, "event"},
	{0x80, "device"},
	{0xde, "shared data"},
	{0x2080, "subdevice"},
	{0x2081, "binary API"},
	{0x503b, "peer-to-peer"},
	{0x503c, "third-party peer-to-peer"},
	{0x50a0, "virtual memory"},
	{0x83de, "debugger"},
	{0x9067, "context share"},
	{0x90cc, "profiler"},
	{0x90e6, "subdevice master"},
	{0x90f1, "address space"},
	{0xa06c, "channel group"},
};

/* From Volta on, the low byte says what a class is, and the high byte for which chips. */
static const struct name families[] = {
	{0x61, "doorbell"},    {0x6f, "channel"},	 {0x97, "graphics engine"},
	{0xb5, "copy engine"}, {0xc0, "compute engine"},
};

static const struct name commands[] = {
	{0x00000101, "SYSTEM_GET_BUILD_VERSION"},
	{0x0000013a, "SYSTEM_GET_P2P_CAPS_MATRIX"},
	{0x000001f0, "SYSTEM_GET_FEATURES"},
	{0x00000201, "GPU_GET_ATTACHED_IDS"},
	{0x00000202, "GPU_GET_ID_INFO"},
	{0x00000205, "GPU_GET_ID_INFO_V2"},
	{0x00000214, "GPU_GET_PROBED_IDS"},
	{0x00000215, "GPU_ATTACH_IDS"},
	{0x0000027b, "GPU_GET_MEMOP_ENABLE"},
	{0x00000288, "GPU_GET_ACTIVE_DEVICE_IDS"},
	{0x00000a04, "SYNC_GPU_BOOST_GROUP_INFO"},
	{0x00000d01, "CLIENT_GET_ADDR_SPACE_TYPE"},
	{0x00000d04, "CLIENT_SET_INHERITED_SHARE_POLICY"},
	{0x00800280, "GPU_GET_NUM_SUBDEVICES"},
	{0x00800289, "GPU_GET_VIRTUALIZATION_MODE"},
	{0x00800292, "GPU_GET_CLASSLIST_V2"},
	{0x00801307, "FB_GET_CAPS_V2"},
	{0x00801402, "HOST_GET_CAPS_V2"},
	{0x0080170d, "FIFO_GET_CHANNELLIST"},
	{0x00801909, "PERF_CUDA_LIMIT_SET_CONTROL"},
	{0x20800102, "GPU_GET_INFO_V2"},
	{0x20800110, "GPU_GET_NAME_STRING"},
	{0x20800111, "GPU_GET_SHORT_NAME_STRING"},
	{0x20800119, "GPU_GET_SIMULATION_INFO"},
	{0x2080012f, "GPU_QUERY_ECC_STATUS"},
	{0x20800131, "GPU_QUERY_COMPUTE_MODE_RULES"},
	{0x2080014a, "GPU_GET_GID_INFO"},
	{0x20800170, "GPU_GET_ENGINES_V2"},
	{0x20800195, "GPU_GET_COMPUTE_POLICY_CONFIG"},
	{0x208001a3, "GET_GPU_FABRIC_PROBE_INFO"},
	{0x20800406, "TIMER_GET_GPU_CPU_TIME_CORRELATION_INFO"},
	{0x20800407, "TIMER_SET_GR_TICK_FREQ"},
	{0x20801201, "GR_GET_INFO"},
	{0x20801210, "GR_SET_CTXSW_PREEMPTION_MODE"},
	{0x20801218, "GR_GET_CTX_BUFFER_SIZE"},
	{0x2080121b, "GR_GET_GLOBAL_SM_ORDER"},
	{0x20801227, "GR_GET_CAPS_V2"},
	{0x2080122a, "GR_GET_GPC_MASK"},
	{0x2080122b, "GR_GET_TPC_MASK"},
	{0x20801230, "GR_GET_SM_ISSUE_RATE_MODIFIER"},
	{0x20801303, "FB_GET_INFO_V2"},
	{0x20801701, "MC_GET_ARCH_INFO"},
	{0x20801801, "BUS_GET_PCI_INFO"},
	{0x20801803, "BUS_GET_PCI_BAR_INFO"},
	{0x20801823, "BUS_GET_INFO_V2"},
	{0x2080182a, "BUS_GET_PCIE_SUPPORTED_GPU_ATOMICS"},
	{0x2080182b, "BUS_GET_C2C_INFO"},
	{0x2080200a, "PERF_BOOST"},
	{0x2080220c, "RC_RELEASE_WATCHDOG_REQUESTS"},
	{0x20802210, "RC_SOFT_DISABLE_WATCHDOG"},
	{0x20802a0a, "CE_GET_ALL_CAPS"},
	{0x20803002, "NVLINK_GET_NVLINK_STATUS"},
	{0x20803601, "GSP_GET_FEATURES"},
	{0x20803801, "GRMGR_GET_GR_FS_INFO"},
	{0x503c0102, "REGISTER_VA_SPACE"},
	{0x503c0104, "REGISTER_VIDMEM"},
	{0x503c0105, "UNREGISTER_VIDMEM"},
	{0x83de0309, "DEBUG_SET_EXCEPTION_MASK"},
	{0x906f0101, "GET_CLASS_ENGINEID"},
	{0xa06c0101, "GPFIFO_SCHEDULE"},
	{0xa06c0103, "SET_TIMESLICE"},
	{0xc36f0108, "GPFIFO_GET_WORK_SUBMIT_TOKEN"},
};

static const struct name statuses[] = {
	{0x03, "NV_ERR_BUSY_RETRY"},
	{0x0f, "NV_ERR_GPU_IS_LOST"},
	{0x17, "NV_ERR_IN_USE"},
	{0x1a, "NV_ERR_INSUFFICIENT_RESOURCES"},
	{0x1b, "NV_ERR_INSUFFICIENT_PERMISSIONS"},
	{0x1e, "NV_ERR_INVALID_ADDRESS"},
	{0x1f, "NV_ERR_INVALID_ARGUMENT"},
	{0x22, "NV_ERR_INVALID_CLASS"},
	{0x23, "NV_ERR_INVALID_CLIENT"},
	{0x33, "NV_ERR_INVALID_OBJECT_HANDLE"},
	{0x3a, "NV_ERR_INVALID_PARAM_STRUCT"},
	{0x40, "NV_ERR_INVALID_STATE"},
	{0x51, "NV_ERR_NO_MEMORY"},
	{0x56, "NV_ERR_NOT_SUPPORTED"},
	{0x57, "NV_ERR_OBJECT_NOT_FOUND"},
	{0x63, "NV_ERR_STATE_IN_USE"},
	{0x65, "NV_ERR_TIMEOUT"},
};

static const char *find(const struct name *names, size_t count, uint32_t number)
{
	for (size_t i = 0; i < count; i++) {
		if (names[i].number == number)
			return names[i].text;
	}
	return NULL;
}

const char *rm_request_name(uint32_t number)
{
	return find(requests, LENGTH(requests), number);
}

const char *rm_class_name(uint32_t class)
{
	if (class >= 0xc300 && class <= 0xffff)
		return find(families, LENGTH(families), class & 0xff);
	return find(classes, LENGTH(classes), class);
}

const char *rm_command_name(uint32_t command)
{
	return find(commands, LENGTH(commands), command);
}

const char *rm_status_name(uint32_t status)
{
	return find(statuses, LENGTH(statuses), status);
}
