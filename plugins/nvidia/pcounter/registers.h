/* Offsets in BAR0 from NV40 to GT21x, with the names that envytools' documentation gives them. */
#ifndef PCOUNTER_REGISTERS_H
#define PCOUNTER_REGISTERS_H

#define MAX_DOMAINS 8U
#define SIGNALS 256U /* in a domain */
#define SLOTS 4U /* a domain's counters: PRE, START, EVENT and STOP */

#define PMC_BOOT_0 0x0U
#define PMC_ENDIAN 0x4U
#define PMC_INTR_ENABLE 0x140U
#define PMC_ENABLE 0x200U
#define PMC_ENABLE_PGRAPH (1U << 12)

#define PGRAPH_DEBUG_1 0x400084U
#define PGRAPH_PM_TRIGGER (1U << 5)

#define SLOT_SRC(domain, slot) (0xA400U + 0x40 * (slot) + 4 * (domain))
#define SLOT_OP(domain, slot) (0xA420U + 0x40 * (slot) + 4 * (domain))
#define OP_FIRST_SIGNAL 0xAAAAU /* a truth table */
#define SETFLAG_OP(domain) (0xA500U + 4 * (domain))
#define CLRFLAG_OP(domain) (0xA520U + 4 * (domain))
#define SPEC_SRC(domain) (0xA560U + 4 * (domain)) /* from G84 */
#define SPEC_SRC_SWAP 0xFFU /* the signal that swaps in every cycle in which it is set */

#define CTR_CYCLES(domain) (0xA600U + 4 * (domain))
#define CTR_EVENT(domain) (0xA680U + 4 * (domain))
#define CTR_START(domain) (0xA6C0U + 4 * (domain))
#define CTR_PRE(domain) (0xA700U + 4 * (domain))
#define CTR_STOP(domain) (0xA740U + 4 * (domain))

#define CTRL(domain) (0xA7C0U + 4 * (domain))
#define CTRL_MODE 3U
#define CTRL_QUAD 1U
#define CTRL_RECORD 2U
#define CTRL_VALID (1U << 24)
#define CTRL_OVERFLOW (1U << 25)
#define CTRL_NOT_SETTINGS 0x3B000000U /* the two states, and a bit that clears a fault */

#define QUAD_ACK(domain) (0xA7E0U + 4 * (domain))
#define SIG_STATUS(domain, word) (0xA800U + 0x20 * (domain) + 4 * (word))

#endif
