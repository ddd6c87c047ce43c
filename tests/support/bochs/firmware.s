# The ROM of the machine in machine.py. It enters long mode, and then lets the host act as the kernel.
#
# At each system call it saves the registers at FRAME and stops for the debugger, through which the host reads
# memory. The debugger cannot write in bulk, so the host answers on the disk with patches for memory and the frame.
.intel_syntax noprefix

ROM = 0xf0000
PAGE_TABLES = 0x1000
FRAME = 0x8000 # rax, rdi, rsi, rdx, r10, r8, r9, the flags, rip, rsp, the base of fs, and XCR0.
SAVED_RSP = FRAME + 72
INBOX = 0x100000 # A copy of the disk: its length, then (address, size, bytes) until a size of 0.
ATA = 0x1f0
SECTORS_AT_ONCE = 32

.macro set_bits register, bits
    mov eax, \register
    or eax, \bits
    mov \register, eax
.endm

.macro write_msr number, high, low
    mov ecx, \number
    mov edx, \high
    mov eax, \low
    wrmsr
.endm

.macro ata_out register
    mov dx, ATA + \register
    out dx, al
.endm

.code16
start: # The first gigabyte maps to itself, in large pages.
    mov dword ptr [PAGE_TABLES], PAGE_TABLES + 0x1003
    mov dword ptr [PAGE_TABLES + 0x1000], PAGE_TABLES + 0x2003
    mov di, PAGE_TABLES + 0x2000
    mov eax, 0x83
1:  mov [di], eax
    add eax, 0x200000
    add di, 8
    cmp di, PAGE_TABLES + 0x3000
    jne 1b
    set_bits cr3, PAGE_TABLES
    set_bits cr4, 0x50620 # PAE, FXSAVE, SIMD exceptions, WRFSBASE and XSAVE.
    write_msr 0xc0000080, 0, 0x101 # Long mode and SYSCALL.
    mov si, offset gdt_pointer_offset
    lgdt cs:[si]
    mov eax, 0x80000033 # Paging and protection.
    mov cr0, eax
    .byte 0x66, 0xea # A far jump.
    .long ROM + long_mode - start
    .word 8

.code64
long_mode: # There are no interrupt handlers, so any fault in the program stops the machine.
    write_msr 0xc0000081, 8, 0
    write_msr 0xc0000082, 0, "offset system_call_address"

system_call:
    mov [SAVED_RSP], rsp
    mov esp, SAVED_RSP
    .irp register, rcx, r11, r9, r8, r10, rdx, rsi, rdi, rax
    push \register
    .endr
    xchg bx, bx # Stops bochs until the host continues.

    mov edi, INBOX
read_sectors:
    mov al, SECTORS_AT_ONCE
    ata_out 2
    lea eax, [rdi - INBOX]
    shr eax, 9
    or eax, 0xe0000000 # The first disk, by sector number.
    .irp register, 3, 4, 5, 6
    ata_out \register
    shr eax, 8
    .endr
    mov al, 0x20 # Read.
    ata_out 7
    mov esi, SECTORS_AT_ONCE
1:  mov dx, ATA + 7
    in al, dx
    and al, 0x88
    cmp al, 0x08 # Not busy, and data is ready.
    jne 1b
    mov dx, ATA
    mov ecx, 128
    rep insd
    dec esi
    jnz 1b
    lea eax, [rdi - INBOX]
    cmp rax, [INBOX]
    jb read_sectors

    mov esi, INBOX + 8
patch:
    lodsq
    mov rdi, rax
    lodsq
    mov rcx, rax
    rep movsb
    test rax, rax
    jnz patch

    mov rax, [SAVED_RSP + 8]
    wrfsbase rax
    mov eax, [SAVED_RSP + 16]
    xor edx, edx
    xsetbv
    .irp register, rax, rdi, rsi, rdx, r10, r8, r9
    pop \register
    .endr
    popfq
    pop rcx
    pop rsp
    jmp rcx

gdt:
    .quad 0, 0x00af9b000000ffff, 0x00cf93000000ffff
gdt_pointer:
    .word gdt_pointer - gdt - 1
    .long ROM + gdt - start
gdt_pointer_offset = gdt_pointer - start
system_call_address = ROM + system_call - start

.org 0xfff0 # The processor starts here.
    .byte 0xea
    .word 0, ROM >> 4
.org 0x10000
