#!/bin/sh
# Needs python3 with venv and pip.
# Run:      tribunal verify fix --base main
# Expected: verified. By hand `.venv/bin/python manage.py test` passes.
set -eu
start() { git init -q -b main .; git config user.name Test; git config user.email test@example.invalid; }
save() { git add -A; git commit -qm "$1"; }
start
printf '.venv/\n__pycache__/\ndb.sqlite3\n' > .gitignore
echo 'Django>=4.2,<6' > requirements.txt
python3 -m venv .venv
.venv/bin/pip -q --disable-pip-version-check install -r requirements.txt
.venv/bin/django-admin startproject site1 .
.venv/bin/python manage.py startapp shop
printf 'INSTALLED_APPS += ["shop"]\nSECRET_KEY = "test"\n' >> site1/settings.py
sed '/django-insecure/d' site1/settings.py > t && mv t site1/settings.py
printf 'from django.db import models\n\n\nclass Item(models.Model):\n    price = models.IntegerField()\n\n    def total(self, count):\n        return self.price + count - 1\n' > shop/models.py
printf 'from django.test import TestCase\n\nfrom .models import Item\n\n\nclass ItemTests(TestCase):\n    def test_one(self):\n        self.assertEqual(Item.objects.create(price=4).total(1), 4)\n' > shop/tests.py
.venv/bin/python manage.py makemigrations -v0 shop
save start
git checkout -qb fix
sed 's/+ count - 1/* count/' shop/models.py > t && mv t shop/models.py
printf '\n    def test_many(self):\n        self.assertEqual(Item.objects.create(price=4).total(3), 12)\n' >> shop/tests.py
save "fix total"
git checkout -q main
