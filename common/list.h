/* Intrusive doubly linked lists. A zeroed head is an empty list, and a zeroed node is in none. */
#ifndef ISOKEX_COMMON_LIST_H
#define ISOKEX_COMMON_LIST_H

#include <stdbool.h>
#include <stddef.h>

#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

struct list {
    struct list *next, *previous;
};

/* For a node: whether it is in no list. */
static inline bool list_empty(const struct list *list)
{
    return !list->next || list->next == list;
}

/* Given a node in place of a head, inserts before that node. */
static inline void list_append(struct list *head, struct list *node)
{
    *node = (struct list){head, list_empty(head) ? head : head->previous};
    node->previous->next = head->previous = node;
}

static inline void list_prepend(struct list *head, struct list *node)
{
    list_append(list_empty(head) ? head : head->next, node);
}

/* Harmless on a node that is in no list. */
static inline void list_remove(struct list *node)
{
    if (list_empty(node))
        return;
    node->previous->next = node->next;
    node->next->previous = node->previous;
    *node = (struct list){0};
}

/* Takes the node out of its list, if it is in one, and appends it to this one. */
static inline void list_move_to_end(struct list *head, struct list *node)
{
    list_remove(node);
    list_append(head, node);
}

/* Unlinks and returns the first node, or NULL. It does not call list_remove, because clang's
 * analyser would then miss that the head has changed. */
static inline struct list *list_pop(struct list *head)
{
    struct list *node = head->next;

    if (list_empty(head))
        return NULL;
    head->next = node->next;
    node->next->previous = head;
    *node = (struct list){0};
    return node;
}

/* The struct that holds the next node at this offset, or NULL at the end of the list. */
static inline void *list_entry_after(const struct list *head, const struct list *node,
                                     size_t offset)
{
    return list_empty(head) || node->next == head ? NULL : (char *)node->next - offset;
}

/* Visits the structs that hold the nodes as `member`. Declares `type *entry`. The body may remove
 * or free that entry, but no other. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declarator. */
#define list_for_each_entry(type, entry, head, member)                                             \
    for (type *entry = list_entry_after(head, head, offsetof(type, member)), *entry##_next;        \
         entry &&                                                                                  \
         (entry##_next = list_entry_after(head, &entry->member, offsetof(type, member)), true);    \
         entry = entry##_next)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
