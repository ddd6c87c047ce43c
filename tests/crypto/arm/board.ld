/* Flash is at 0 and RAM at 0x20000000. The stack comes first in RAM, so an overflow faults. */
ENTRY(board_reset)

stack_bottom = 0x20000000;
stack_top = stack_bottom + 128K;
loaded_input = stack_top;

SECTIONS
{
    .text 0 : {
        LONG(stack_top)
        KEEP(*(.vectors))
        *(.text .text.* .rodata .rodata.*)
    }
    .data : { *(.data .data.* .bss .bss.* COMMON) }
    /DISCARD/ : { *(.ARM.exidx*) }
}

ASSERT(SIZEOF(.data) == 0, "the core must have no mutable global")
