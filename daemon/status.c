/*
 * When the daemon dies, the kernel walks its robust futex list and marks each page. The list's
 * links hold addresses, so they live in a private page just below the one that clients see.
 * This replaces libc's list, which only robust mutexes use.
 */
#include "status.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "sys/files.h"

#define SEALS (F_SEAL_FUTURE_WRITE | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

struct status_entry {
	struct robust_list link;
	struct robust_list *previous;
};

static struct robust_list_head list;

static uint64_t *word_of(const struct status_page *page)
{
	return (uint64_t *)((char *)page->entry + getpagesize());
}

static int register_list(void)
{
	if (list.list.next)
		return 0;
	list = (struct robust_list_head){ .list.next = &list.list, .futex_offset = getpagesize() };
	if (syscall(SYS_set_robust_list, &list, sizeof(list)) == 0)
		return 0;
	list.list.next = NULL;
	return -1;
}

static void set_previous(struct robust_list *link, struct robust_list *previous)
{
	if (link != &list.list)
		((struct status_entry *)link)->previous = previous;
}

int status_page_open(struct status_page *page, struct error *error)
{
	CLEANUP(closep) int fd = memfd_create("pmcd-status", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	const int access = PROT_READ | PROT_WRITE;
	size_t size = getpagesize();
	char *pair = MAP_FAILED;

	if (fd >= 0 && register_list() == 0 && ftruncate(fd, (off_t)size) == 0)
		pair = mmap(NULL, 2 * size, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (pair == MAP_FAILED ||
	    mmap(pair + size, size, access, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED ||
	    fcntl(fd, F_ADD_SEALS, SEALS) < 0) {
		error_set(error, PMC_CAUSE_UNEXPECTED,
			  "pmcd cannot make a status page: %m; check its memory and file limits");
		if (pair != MAP_FAILED)
			munmap(pair, 2 * size);
		return -EIO;
	}

	*page = (struct status_page){ TAKE_FD(fd), (struct status_entry *)pair };
	*word_of(page) = gettid();
	*page->entry = (struct status_entry){ { list.list.next }, &list.list };
	set_previous(list.list.next, &page->entry->link);
	/* The daemon can be killed between any two stores, and the list must be whole. */
	__atomic_store_n(&list.list.next, &page->entry->link, __ATOMIC_RELEASE);
	return 0;
}

void status_page_close(struct status_page *page)
{
	if (!page->entry)
		return;
	page->entry->previous->next = page->entry->link.next;
	set_previous(page->entry->link.next, page->entry->previous);
	munmap(page->entry, 2 * (size_t)getpagesize());
	page->entry = NULL;
	closep(&page->fd);
}

uint64_t status_page_word(const struct status_page *page)
{
	return page->entry ? *word_of(page) : 0;
}

/* Sequentially consistent, so that the word changes before any register does. */
static void set_field(struct status_page *page, uint64_t field, uint64_t value)
{
	if (page->entry)
		__atomic_store_n(word_of(page), (*word_of(page) & ~field) | FIELD_PUT(field, value),
				 __ATOMIC_SEQ_CST);
}

void status_page_advance(struct status_page *page, uint64_t field)
{
	set_field(page, field, FIELD_GET(field, status_page_word(page)) + 1);
}

void status_page_end(struct status_page *page, enum wire_end reason)
{
	set_field(page, STATUS_ENDED, reason);
}
